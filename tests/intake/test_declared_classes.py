"""What the user declared is kept: levels and their order, `num_classes`, columns and their names."""

from functools import partial

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.metrics as sk

import xpeval as xe
from tests.cases import data
from tests.interfaces import chunked, direct, every_interface, streamed

GRADES = ["mild", "moderate", "grave"]
quadratic = partial(xe.cohen_kappa_score, weights="quadratic")


def graded(codes, library="pandas", levels=GRADES):
    labels = [levels[code] for code in codes]
    if library == "polars":
        return pl.Series(labels, dtype=pl.Enum(levels))
    return pd.Series(pd.Categorical(labels, levels, ordered=True))


@every_interface
def test_whole_number_grades_keep_their_distances(call):
    y, p = np.array([0, 0, 1, 1, 4, 4]), np.array([0, 1, 0, 1, 4, 4])
    classes = {"num_classes": 5} if call is streamed else {}
    assert call(quadratic, y, p, **classes) == pytest.approx(49 / 52)
    assert call(quadratic, y, p, labels=[0, 1, 4]) == pytest.approx(sk.cohen_kappa_score(y, p, weights="quadratic"))


@every_interface
def test_ordered_grades_keep_their_order(call):
    assert call(quadratic, graded([0, 0, 1, 1, 2, 2]), graded([0, 0, 1, 2, 1, 2])) == pytest.approx(0.75)


def test_words_without_an_order_have_no_distances():
    y, p = ([GRADES[i] for i in codes] for codes in ([0, 0, 1, 1, 2, 2], [0, 0, 1, 2, 1, 2]))
    with pytest.raises(ValueError, match="labels= with the grades in order"):
        quadratic(y, p)
    assert quadratic(y, p, labels=GRADES) == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("call", "library"), [(direct, "pandas"), (direct, "polars"), (streamed, "pandas"), (chunked, "pandas")]
)
def test_tables_and_costs_follow_the_levels(call, library):
    levels = [*GRADES, "fatal"]
    y, p = graded([0, 0, 1, 2], library, levels), graded([0, 1, 2, 2], library, levels)
    assert call(xe.confusion_matrix, y, p).tolist() == [[1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 1, 0], [0] * 4]
    assert call(xe.recall_score, y, p, average=None, zero_division=0).tolist() == [0.5, 0, 1, 0]
    assert call(xe.recall_score, y, p, average="macro") == 0.5
    assert call(xe.cost_sensitive_error, y, p, cost=np.arange(16).reshape(4, 4)) == (0 + 1 + 6 + 10) / 4
    assert [*call(xe.classification_report, y, p, output_dict=True, zero_division=0)][:4] == levels


def test_columns_may_follow_the_levels_or_the_alphabet():
    y, s = graded([0, 1, 2]), np.eye(3)
    with pytest.raises(ValueError, match=r"labels=\['mild', 'moderate', 'grave'\] or labels=\['grave'"):
        xe.accuracy_score(y, s)
    assert xe.accuracy_score(y, s, labels=GRADES) == xe.accuracy_score(y, pd.DataFrame(s, columns=GRADES)) == 1
    assert xe.accuracy_score(graded([0, 1], levels=[1, 2, 3]), s[:2]) == 1


def test_each_declared_class_has_an_entry(backend):
    y, p = backend([0, 2, 2]), backend([0, 2, 0])
    recall = partial(xe.recall_score, zero_division=0)
    backend.check(streamed(recall, y, p, num_classes=3, average=None), [1, 0, 0.5])
    backend.check(streamed(recall, y, p, num_classes=3, average="macro"), 0.75)
    backend.check(streamed(xe.confusion_matrix, y, p, num_classes=3), [[1, 0, 0], [0, 0, 0], [1, 0, 1]])
    backend.check(streamed(xe.confusion_matrix, y[:1], p[:1], num_classes=2), [[1, 0], [0, 0]])
    for call in (direct, streamed):
        scores = backend(np.eye(4)[[0, 2, 0]])
        backend.check(call(recall, y, scores, average=None), [1, 0, 0.5, 0])
        assert call(xe.multilabel_confusion_matrix, y, scores).shape == (4, 2, 2)
        assert call(xe.precision_recall_fscore_support, y, scores, zero_division=0)[3].shape == (4,)


@pytest.mark.parametrize("names", [[2020, 2021], [("a", 1), ("b", 2)], list(pd.to_datetime(["2020", "2021"]))])
def test_columns_of_any_name_that_change_places(names):
    frame, acc = pd.DataFrame([[1.0, 10]], columns=names), xe.Accumulator("mean_absolute_error")
    acc.update(frame, frame * 2)
    loaded = xe.Accumulator("mean_absolute_error")
    loaded.load_state_dict(acc.state_dict())
    for own in (acc, loaded):
        own.update(frame, frame * 2)
        with pytest.raises(ValueError, match="same order"):
            own.update(frame[names[::-1]], frame[names[::-1]])


@every_interface
def test_named_score_columns(call):
    y = pd.Series(["dog", "cat", "dog", "cat"] * 3)
    scores = pd.DataFrame({"dog": (y == "dog") * 0.8 + 0.1, "cat": (y == "cat") * 0.8 + 0.1})
    assert call(xe.accuracy_score, y, scores) == 1
    assert call(xe.roc_auc_score, y, scores) == 1  # the same whichever is positive


@pytest.mark.parametrize("shuffle", ["disk", "tasks"])
def test_columns_of_one_shuffled_dask_frame_stay_together(shuffle, rng):
    ids = rng.permutation(600)
    truth = dd.from_pandas(pd.DataFrame({"id": np.arange(600), "y": np.arange(600) % 2, "w": 1.0}), npartitions=6)
    scores = dd.from_pandas(pd.DataFrame({"id": ids, "p": ids % 2 * 0.5}), npartitions=5)
    both, acc = truth.merge(scores, on="id", shuffle_method=shuffle), xe.Accumulator("mean_absolute_error")
    assert xe.roc_auc_score(both.y, both.p, sample_weight=both.w) == 1
    acc.update(both.y / 2, both.p)
    assert acc.compute() == {"mean_absolute_error": 0}


def test_dask_frames_that_are_cut_differently():
    y, s = data("binary-scores")
    frames = dd.from_pandas(pd.Series(y), npartitions=2), dd.from_pandas(pd.Series(s), npartitions=5)
    uneven = dd.from_pandas(pd.Series(s), chunksize=100)
    assert xe.roc_auc_score(*frames) == xe.roc_auc_score(frames[0], uneven) == xe.roc_auc_score(y, s)


@every_interface
def test_a_few_labels_choose_among_the_columns(call):
    y, s = data("multiclass-scores")
    assert call(xe.jaccard_score, np.arange(3), np.eye(3), average="macro", labels=[1, 2]) == 1
    expected = sk.f1_score(y, s.argmax(1), average="macro", labels=[3, 1])
    assert call(xe.f1_score, y, s, average="macro", labels=[3, 1]) == pytest.approx(expected)
    expected = np.mean([sk.roc_auc_score(y == c, s[:, c]) for c in (3, 1)])
    assert call(xe.roc_auc_score, y, s, labels=[3, 1]) == pytest.approx(expected)


def test_the_class_axis_is_remembered(backend, rng):
    acc, right = xe.Accumulator("accuracy"), []
    for length in (12, 9):
        y, z = rng.integers(0, 9, (8, length)), rng.normal(size=(8, length, 9)).astype("f4")
        acc.load_state_dict(acc.state_dict())
        acc.update(backend(y), backend(z))
        right += [*(z.argmax(-1) == y).flat]
    backend.check(acc.compute()["accuracy"], np.mean(right))


@every_interface
@pytest.mark.parametrize("names", [["True", "False"], ["true", "false"], ["1.0", "0.0"]])
def test_column_names_may_spell_their_labels(call, names):
    scores = pd.DataFrame([[0.9, 0.1], [0.2, 0.8], [0.7, 0.3]], columns=names)
    assert call(xe.accuracy_score, pd.Series([True, False, True]), scores) == 1


def test_numbered_columns_name_labels_that_are_digits():
    assert xe.accuracy_score(["2", "10"], pd.DataFrame(np.eye(2), columns=[2, 10])) == 1


@every_interface
@pytest.mark.parametrize("names", [GRADES, [2, 0, 1]])
def test_a_frame_of_costs_is_read_by_its_names(call, names):
    cost = pd.DataFrame([[0, 1, 2], [3, 0, 4], [5, 6, 0]], index=names, columns=names)
    y, p = np.array(names)[[0, 0, 1, 1, 2, 2]], np.array(names)[[0, 0, 1, 2, 1, 2]]
    for own in (cost, cost.iloc[::-1], cost.reset_index(drop=True) if names is GRADES else cost.T.iloc[::-1].T):
        assert call(xe.cost_sensitive_error, y, p, cost=own, labels=sorted(names)) == pytest.approx(10 / 6)
    with pytest.raises(ValueError, match="not among the columns"):
        xe.cost_sensitive_error(y, p, cost=cost.iloc[:2, :2])


@pytest.mark.parametrize("levels", [["b", "a"], ["b", "c"], ["a", "b", "c"]])
def test_parts_with_other_categories_are_not_merged_by_their_codes(levels):
    columns = [pd.Series(pd.Categorical(list(x), own)) for x, own in (("aab", ["a", "b"]), ("bbb", levels))]

    def merged(**options):
        first, second = (xe.Accumulator(xe.confusion_matrix, **options) for _ in columns)
        first.update(columns[0], columns[0])
        second.update(columns[1], columns[1])
        return first.merge(second).compute()["confusion_matrix"]

    with pytest.raises(ValueError, match="labels= with every class"):
        merged()
    assert merged(labels=["a", "b", "c"]).diagonal().tolist() == [2, 4, 0]


@pytest.mark.parametrize("order", [("plain", "swapped"), ("swapped", "plain"), ("bare", "swapped")])
def test_numbered_columns_cannot_change_places_between_batches(order):
    plain = pd.DataFrame([[0.9, 0.1], [0.2, 0.8]])
    batches, acc = {"plain": plain, "swapped": plain[[1, 0]], "bare": plain.to_numpy()}, xe.Accumulator("accuracy")
    acc.update([0, 1], batches[order[0]])
    with pytest.raises(ValueError, match="in the same order"):
        acc.update([0, 1], batches[order[1]])
    acc.update([0, 1], pd.DataFrame(batches[order[0]]))
    assert acc.compute() == {"accuracy": 1}
