import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn import model_selection
from sklearn.linear_model import LogisticRegression

import xpeval as xe
from xpeval._array import backend as switches
from xpeval._array import to_host

RNG = np.random.default_rng(0)
Y, GROUPS = RNG.choice([-3, 2, 700], 300, p=[0.6, 0.3, 0.1]), RNG.integers(0, 40, 300) ** 2
SPLITTERS = {
    "folds": xe.KFold(4, n_repeats=2, random_state=0),
    "stratified": xe.KFold(4, stratify=True, random_state=0),
    "in order": xe.KFold(3, stratify=True, shuffle=False),
    "holdout": xe.HoldOut(n_repeats=2, random_state=0),
    "stratified holdout": xe.HoldOut(stratify=True, random_state=0),
    "bag": xe.OutOfBag(3, random_state=0),
}
# Made here, by plain NumPy, before any test's backend is active.
EXPECTED = {
    (name, grouped): list(splitter.split(Y, Y, GROUPS if grouped else None))
    for name, splitter in SPLITTERS.items()
    for grouped in (False, True)
}
EXPECTED_PARTS = xe.train_test_split(np.arange(300), stratify=Y, random_state=0)

labels = st.lists(st.integers(0, 4), min_size=7, max_size=60).map(np.array)


@pytest.mark.parametrize(("name", "grouped"), list(EXPECTED))
def test_splits_are_the_same_on_every_backend(backend, name, grouped):
    splits = list(SPLITTERS[name].split(backend(Y), backend(Y), backend(GROUPS) if grouped else None))
    assert len(splits) == SPLITTERS[name].get_n_splits()
    for (train, test), expected in zip(splits, EXPECTED[name, grouped], strict=True):
        backend.check((train, test), expected)
        units = GROUPS if grouped else np.arange(300)
        assert not {*units[to_host(train)]} & {*units[to_host(test)]}
        assert {*to_host(train), *to_host(test)} == {*range(300)}


@pytest.mark.parametrize(("n_splits", "n_classes"), [(3, 1), (10, 7), (300, 2), (5, 2000)])
@pytest.mark.parametrize("shuffle", [True, False])
def test_long_inputs_are_dealt_as_short_ones(monkeypatch, rng, n_splits, n_classes, shuffle):
    y = rng.integers(0, n_classes, 20_000)
    splitter = xe.KFold(n_splits, stratify=True, shuffle=shuffle, random_state=0)
    tuned = [test.tolist() for _, test in splitter.split(y, y)]
    monkeypatch.setattr(switches, "KERNEL_LENGTH", 10**9)
    assert tuned == [test.tolist() for _, test in splitter.split(y, y)]


@given(labels, st.integers(2, 7), st.integers(0, 9))
def test_stratified_folds_are_even_and_cover_each_row_once(y, k, seed):
    tests = [test for _, test in xe.KFold(k, n_repeats=2, stratify=True, random_state=seed).split(y, y)]
    for repeat in (tests[:k], tests[k:]):
        assert sorted(np.concatenate(repeat)) == list(range(len(y)))
        counts = np.array([np.bincount(y[test], minlength=5) for test in repeat])
        assert np.ptp(counts, axis=0).max() <= 1
        assert np.ptp(counts.sum(1)) <= 1


@given(st.lists(st.tuples(st.integers(1, 30), st.integers(0, 2)), min_size=4, max_size=7), st.booleans())
def test_no_fold_is_empty_with_few_uneven_groups(sizes_and_classes, shuffle):
    sizes, classes = np.transpose(sizes_and_classes)
    groups = np.repeat(np.arange(len(sizes)), sizes)
    splitter = xe.KFold(4, stratify=True, shuffle=shuffle, random_state=0)
    tests = [test for _, test in splitter.split(groups, classes[groups], groups)]
    assert min(map(len, tests)) > 0
    assert sorted(np.concatenate(tests)) == list(range(len(groups)))


@pytest.mark.parametrize("n_classes", [3, 40])
def test_group_folds_are_about_as_even_as_scikit_learns(rng, n_classes):
    groups = rng.geometric(0.01, 3000)
    y = (groups + (rng.random(3000) < 0.2)) % n_classes

    def unevenness(splitter):
        counts = np.array([np.bincount(y[test], minlength=n_classes) for _, test in splitter.split(y, y, groups)])
        return (counts / counts.sum(0)).std(0).mean()

    theirs = unevenness(model_selection.StratifiedGroupKFold(5))
    assert unevenness(xe.KFold(5, stratify=True, random_state=0)) < 1.2 * theirs + 0.002


@pytest.mark.parametrize("groups", [None, GROUPS])
def test_repeats_differ_but_calls_do_not(groups):
    splitter = xe.KFold(3, n_repeats=4, random_state=np.random.default_rng(0))
    first, second = ([tuple(test) for _, test in splitter.split(Y, groups=groups)] for _ in range(2))
    assert first == second
    assert len(set(first)) == 12


def test_every_deal_is_equally_likely():
    tests = [tuple(test) for _, test in xe.HoldOut(2, n_repeats=1500, random_state=0).split(range(6))]
    counts = np.unique(tests, axis=0, return_counts=True)[1]
    assert len(counts) == 15
    assert stats.chisquare(counts).pvalue > 0.001


def test_unshuffled_folds_and_leave_one_out_equal_scikit_learns(backend):
    X, groups = np.arange(11), np.array(list("cabbcaacbdd"))
    for ours, theirs, by in [
        (xe.KFold(4, shuffle=False), model_selection.KFold(4), None),
        (xe.LeaveOneOut(), model_selection.LeaveOneOut(), None),
        (xe.LeaveOneOut(), model_selection.LeaveOneGroupOut(), groups),
    ]:
        backend.check(tuple(ours.split(backend(X), None, by)), tuple(theirs.split(X, None, by)))
        assert ours.get_n_splits(X, None, by) == theirs.get_n_splits(X, None, by)


def test_out_of_bag():
    shares = [len(test) / 1000 for _, test in xe.OutOfBag(random_state=0).split(range(1000))]
    assert np.mean(shares) == pytest.approx(0.368, abs=0.003)
    assert {len(test) for _, test in xe.OutOfBag(50, random_state=0).split(range(2))} == {1}
    train, _ = next(xe.OutOfBag(random_state=0).split(Y, groups=GROUPS))
    assert pd.Series(np.bincount(train, minlength=300)).groupby(GROUPS).nunique().max() == 1


@pytest.mark.parametrize(
    ("n", "sizes", "expected"),
    [
        (100, {"test_size": 0.07}, [93, 7]),
        (100, {"test_size": np.float32(0.07)}, [93, 7]),
        (100, {"train_size": 0.29}, [29, 71]),
        (10, {"test_size": 1 - 0.7}, [7, 3]),
        (6, {"test_size": 5 / 6}, [1, 5]),
        (10, {"test_size": 0.21}, [7, 3]),
        (10, {"train_size": 2, "test_size": np.int64(3)}, [2, 3]),
    ],
)
def test_fractions(backend, n, sizes, expected):
    for stratify in (None, np.arange(n) % 2):
        parts = xe.train_test_split(backend(np.arange(n)), stratify=stratify, **sizes)
        assert [part.shape[0] for part in parts] == expected


@given(labels, st.integers(1, 6))
def test_a_stratified_holdout_keeps_the_shares(y, size):
    _, test = xe.train_test_split(y, stratify=y, test_size=size, random_state=0)
    assert np.abs(np.bincount(test, minlength=5) - np.bincount(y, minlength=5) * size / len(y)).max() < 1


def test_train_test_split_shuffles_alike_on_every_backend(backend):
    X = np.arange(600.0).reshape(300, 2)
    parts, (train, test) = xe.train_test_split(backend(X), backend(Y), stratify=Y, random_state=0), EXPECTED_PARTS
    backend.check(tuple(parts), (X[train], X[test], Y[train], Y[test]))
    assert abs(stats.spearmanr(train, range(210)).statistic) < 0.3


def test_train_test_split_keeps_groups_whole():
    train, test = xe.train_test_split(GROUPS, groups=GROUPS, stratify=GROUPS % 2, test_size=10, random_state=0)
    assert not {*train} & {*test}
    assert np.bincount(np.unique(test) % 2).tolist() == [5, 5]


def test_containers_keep_their_kind():
    import torch

    X = np.arange(20.0).reshape(10, 2)
    frame = pd.DataFrame(X, index=list("abcdefghij"))
    readers = [
        (frame, np.asarray),
        (pl.DataFrame(X), np.asarray),
        (np.asfortranarray(X), np.asarray),
        (np.ma.array(X), np.asarray),
        (X.tolist(), np.asarray),
        (sparse.coo_matrix(X), lambda x: x.toarray()),
        (sparse.csc_array(X), lambda x: x.toarray()),
        (torch.tensor(X, requires_grad=True), lambda x: x.numpy()),
        (torch.tensor(X).bfloat16(), lambda x: x.float().numpy()),
        (torch.tensor(X).to_sparse(), lambda x: x.to_dense().numpy()),
    ]
    index, _, *parts = xe.train_test_split(np.arange(10), *(x for x, _ in readers), pl.Series(X[:, 0]))
    for (x, read), train in zip(readers, parts[:-2:2], strict=True):
        assert type(train) is type(x)
        assert np.array_equal(read(train), X[index])
    assert parts[0].index.equals(frame.index[index])
    assert parts[-2].to_list() == X[index, 0].tolist()


def test_scikit_learn_takes_our_splitters(rng):
    X, cv = rng.normal(size=(300, 2)), xe.KFold(3, stratify=True, random_state=0)
    search = model_selection.GridSearchCV(LogisticRegression(), {"fit_intercept": [True]}, cv=cv).fit(
        X, Y, groups=GROUPS
    )
    ours = xe.cross_validate(LogisticRegression(), X, Y, cv=cv, groups=GROUPS)
    assert search.best_score_ == pytest.approx(ours.mean["accuracy"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: xe.KFold(5).split(range(9), groups=[1, 2, 3] * 3), "n_splits=5 .* only 3 groups"),
        (lambda: xe.KFold().split(range(9)), "n_splits=10 .* only 9 rows"),
        (lambda: xe.KFold(2).split(range(9), range(8)), "X has 9 rows, but y has 8"),
        (lambda: xe.KFold(2).split([]), "X is empty"),
        (lambda: xe.KFold(2).split(3), "no rows to split"),
        (lambda: xe.KFold(2, stratify=True).split(range(4)), "needs the class labels"),
        (lambda: xe.KFold(2, stratify=True).split(range(2), [0.5, 1]), "fractional"),
        (lambda: xe.KFold(2).split(range(2), groups=[0, np.nan]), "groups holds NaN"),
        (lambda: xe.KFold(stratify=Y), "True or False"),
        (lambda: xe.KFold(n_repeats=2, shuffle=False), "same folds"),
        (lambda: xe.OutOfBag().split(range(4), groups=[1] * 4), "cannot split 1 group"),
        (lambda: xe.HoldOut(0.99).split(range(10)), "0 to train on and 10 to test, out of 10 rows"),
        (lambda: xe.HoldOut(1.0), "out of range"),
        (lambda: xe.train_test_split(Y, train_size=0.8, test_size=0.8), "240 to train on and 240 to test"),
        (lambda: xe.train_test_split(Y, stratify=True), "stratify=y"),
        (lambda: xe.train_test_split(Y, stratify=Y, shuffle=False), "shuffle=False"),
    ],
)
def test_impossible_requests(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
