"""No test row reaches a fit: not through the model, the splitter, an inner search or time."""

import copy
import itertools
from functools import partial

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import model_selection as ms
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import BaggingRegressor, RandomForestClassifier, StackingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LassoCV, LogisticRegression, Ridge, RidgeCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder

import xpeval as xe
from tests.validation.models import blobs, given

RNG = np.random.default_rng(0)
NOISE, COIN = RNG.normal(size=(120, 2)), RNG.integers(0, 2, 120)
GROUP = RNG.permutation(np.arange(120) % 12)
accuracy = partial(xe.cross_validate, X=NOISE, y=COIN, metrics="accuracy", cv=3)


class Memory:
    def __init__(self, seen=None):
        self.seen = {} if seen is None else seen

    def fit(self, X, y):
        self.seen.update(zip(map(tuple, X), y, strict=True))
        return self

    def predict(self, X):
        return np.array([self.seen.get(tuple(row), 0) for row in X])


class Tally:
    """What it learns is two plain numbers."""

    def __init__(self, prior=0):
        self.prior, self.total, self.count = prior, 0, 0

    def fit(self, X, y):
        self.total, self.count = self.total + int(y.sum()), self.count + len(y)
        return self

    def predict(self, X):
        return np.full(len(X), int(2 * self.total + self.prior > self.count))


class Around:
    def __init__(self, inner):
        self.inner = inner

    def fit(self, X, y):
        self.inner.fit(X, y)

    def predict(self, X):
        return self.inner.predict(X)


class Renamed(Tally):
    def __init__(self, bias):
        super().__init__(bias)
        self.generator = np.random.default_rng()


class Lookup:
    def __init__(self, table):
        self.table = table

    def fit(self, X, y):
        self.common = y[0]

    def predict(self, X):
        return np.full(len(X), self.common)


def forest():
    return RandomForestClassifier(5, warm_start=True, random_state=0)


@pytest.mark.parametrize(
    "model",
    [
        Memory().fit(NOISE, COIN),
        Tally().fit(NOISE, COIN),
        Around(Memory().fit(NOISE, COIN)),
        Around(forest().fit(NOISE, COIN)),
        make_pipeline(FunctionTransformer(), Memory().fit(NOISE, COIN)),
        partial(lambda model: model, model=Memory().fit(NOISE, COIN)),
    ],
)
def test_a_trained_model_that_cannot_be_cloned_is_refused(model):
    for call in (
        lambda: accuracy(model),
        lambda: xe.bootstrap_632(model, NOISE, COIN),
        lambda: xe.bias_variance(model, NOISE, COIN, NOISE, COIN),
        lambda: xe.compare_learners({"a": model}, {"b": (NOISE, COIN)}),
    ):
        with pytest.raises(ValueError, match=r"trained already.*a function that builds"):
            call()


@pytest.mark.parametrize(
    "model",
    [
        Memory,
        lambda: Memory(),
        partial(Tally, prior=2),
        Memory(),
        Tally(3),
        Renamed(3),
        Lookup(np.arange(9)),
        Around(forest()),
        partial(lambda inner: Around(inner), inner=Memory()),
        partial(lambda inner: make_pipeline(inner), inner=forest().fit(NOISE, COIN)),
        make_pipeline(FrozenEstimator(StandardScaler().fit(NOISE)), GaussianNB()),
    ],
)
def test_classes_builders_and_untrained_models_score_chance_on_noise(model):
    assert accuracy(model).mean["accuracy"] < 0.65


def test_every_protocol_takes_a_class():
    X, y = blobs()
    for run in (
        lambda model: xe.cross_validate(model, X, y, cv=3).mean,
        lambda model: xe.bootstrap_632(model, X, y, n_resamples=2, random_state=0).estimate,
        lambda model: xe.bias_variance(model, X, y, X, y, loss="0-1", n_rounds=2, random_state=0).loss,
        lambda model: xe.compare_learners({"a": model}, {"b": (X, y)}, cv=2).scores,
    ):
        assert run(GaussianNB) == run(GaussianNB())
    with pytest.raises(TypeError, match=r"lambda: Around\(...\)"):
        accuracy(Around)
    with pytest.raises(TypeError, match="no estimator with a fit method"):
        accuracy(lambda: given)


def test_a_callable_may_not_go_on_training_an_outer_model():
    warm, cold = forest(), GaussianNB()
    with pytest.raises(ValueError, match=r"trains warm.*copy.deepcopy\(warm\)"):
        accuracy(lambda X, y, X_test: warm.fit(X, y).predict(X_test))
    with pytest.raises(ValueError, match="trains cold"):
        accuracy(lambda X, y, X_test: cold.partial_fit(X, y, [0, 1]).predict(X_test))
    warm = forest()
    assert accuracy(lambda X, y, X_test: copy.deepcopy(warm).fit(X, y).predict(X_test)).mean == accuracy(forest).mean
    assert accuracy(lambda X, y, X_test: cold.fit(X, y).predict(X_test)).mean == accuracy(GaussianNB).mean


def test_a_callable_may_use_an_outer_network_but_not_train_it():
    import torch

    net, X = torch.nn.Linear(2, 2), torch.tensor(NOISE, dtype=torch.float32)

    def fit_predict(model, X_train, y_train, X_test):
        torch.nn.functional.cross_entropy(model(X_train), y_train).backward()
        model.weight.data -= model.weight.grad
        return model(X_test)

    run = partial(accuracy, X=X, y=torch.tensor(COIN))
    assert run(lambda X, y, X_test: net(X_test)).pooled["accuracy"] == xe.accuracy_score(COIN, net(X))
    assert run(lambda *data: fit_predict(copy.deepcopy(net), *data)).mean["accuracy"] < 0.65
    with pytest.raises(ValueError, match="trains net"):
        run(lambda *data: fit_predict(net, *data))


@pytest.mark.parametrize(
    "cv", [ms.KFold(3), ms.StratifiedShuffleSplit(2), ms.TimeSeriesSplit(2), xe.TimeSeriesSplit(2)], ids=repr
)
def test_a_group_on_both_sides_is_refused(cv):
    with pytest.raises(ValueError, match=r"groups on both sides.*KFold\(5\)"):
        accuracy(GaussianNB, cv=cv, groups=GROUP.astype(str))
    with pytest.raises(ValueError, match="groups on both sides"):
        xe.compare_learners({"a": GaussianNB}, {"b": (NOISE, COIN, GROUP)}, cv=cv)


@pytest.mark.parametrize("cv", [ms.KFold(3), ms.GroupKFold(3), xe.TimeSeriesSplit(2), xe.KFold(5)], ids=repr)
def test_any_splitter_that_leaves_groups_whole_is_taken(backend, cv):
    groups = np.arange(120) // 10
    result = accuracy(given, X=backend(COIN), y=backend(COIN), cv=cv, groups=backend(groups))
    folds = pd.Series(backend.host(result.folds)).groupby(groups[backend.host(result.rows)])
    assert folds.nunique().max() == 1


class Honest(RegressorMixin, BaseEstimator):
    """Its first feature is the group. It notes whether it is asked about one that it has trained on."""

    leaks = None

    def __init__(self, alpha=0):
        self.alpha = alpha

    def fit(self, X, y):
        self.groups_ = {*X[:, 0]}
        return self

    def predict(self, X):
        Honest.leaks.append(bool(self.groups_ & {*X[:, 0]}))
        return X[:, 0] * 0


class OwnSearch(Honest):
    def fit(self, X, y, groups=None):
        Honest.leaks.append(not np.array_equal(groups, X[:, 0]))
        return super().fit(X, y)


def search(cv, model=None):
    model = Honest() if model is None else model
    return ms.GridSearchCV(model, [{}], cv=cv, error_score="raise")


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        search(xe.KFold(2)),
        search(ms.GroupKFold(2)),
        search(ms.LeaveOneGroupOut()),
        search(2),
        search(None),
        make_pipeline(FunctionTransformer(), search(xe.KFold(2))),
        Around(search(xe.KFold(2))),
        search(2, search(xe.KFold(2))),
        StackingRegressor([("a", Honest())], Ridge(), cv=2),
        StackingRegressor([("a", search(2))], Ridge(), cv=2),
        search(2, StackingRegressor([("a", Honest())], Ridge(), cv=2)),
        OwnSearch(),
    ],
)
def test_the_training_groups_reach_inner_splitters(monkeypatch, model, routing):
    monkeypatch.setattr(Honest, "leaks", [])
    with sklearn.config_context(enable_metadata_routing=routing):
        result = xe.cross_validate(model, GROUP[:, None], COIN, metrics="r2", cv=2, groups=GROUP, return_estimator=True)
    assert len(Honest.leaks) > 2
    assert not any(Honest.leaks)
    assert repr(getattr(result.estimators[0], "cv", None)) == repr(getattr(model, "cv", None))


def test_two_levels_of_folds_with_weights():
    run = partial(xe.cross_validate, search(2, LassoCV(alphas=[0.1], cv=2)), NOISE, COIN, cv=2, groups=GROUP)
    assert run(fit_params={"sample_weight": np.ones(120)}).mean == pytest.approx(run().mean)


def test_other_protocols_pass_the_groups_in_too(monkeypatch):
    monkeypatch.setattr(Honest, "leaks", [])
    X, model = GROUP[:, None], search(xe.KFold(2))
    xe.compare_learners({"a": model}, {"b": (X, COIN, GROUP)}, metric="r2", cv=ms.GroupKFold(2))
    xe.cross_validate(model, X, COIN, cv=list(xe.KFold(2).split(X, groups=GROUP)), groups=GROUP)
    xe.bias_variance(model, X, COIN, X + 100, COIN, n_rounds=2, groups=GROUP, random_state=0)
    assert not any(Honest.leaks)
    xe.bootstrap_632(model, X, COIN, metric="r2", n_resamples=2, groups=GROUP, random_state=0)
    assert sum(Honest.leaks) == 1  # the apparent score


@pytest.mark.parametrize(
    "make",
    [
        lambda cv: LassoCV(alphas=[0.01, 0.1], cv=cv),
        lambda cv: RidgeCV(cv=cv),
        lambda cv: CalibratedClassifierCV(GaussianNB(), cv=cv),
        lambda cv: make_pipeline(TargetEncoder(cv=cv), LogisticRegression()),
    ],
)
def test_estimators_that_take_no_groups_get_grouped_folds(make):
    inner, X = ms.GroupKFold(2), NOISE.round()
    ours = xe.cross_validate(make(inner), X, COIN, metrics="r2", cv=2, groups=GROUP)
    train, test = ours.folds != 0, ours.folds == 0
    model = make(list(inner.split(X[train], groups=GROUP[train]))).fit(X[train], COIN[train])
    np.testing.assert_allclose(ours.predictions[test], model.predict(X[test]))


def test_inner_folds_that_cannot_keep_groups_whole_are_refused():
    run = partial(xe.cross_validate, X=NOISE, y=COIN, metrics="r2", cv=2, groups=GROUP)
    with pytest.raises(ValueError, match=r"cv of GridSearchCV, in split 0, puts .* both sides"):
        run(search(ms.KFold(2), Ridge()))
    bagged = BaggingRegressor(search(2, Ridge()), 2, max_samples=0.5, bootstrap=False)
    with pytest.raises(ValueError, match="does not pass their groups on"):
        run(bagged)
    assert run(bagged, cv=list(xe.KFold(2).split(NOISE, COIN, GROUP)), groups=None).scores["r2"].shape == (2,)


@pytest.mark.parametrize("y", [COIN, NOISE[:, 0]], ids=["classes", "values"])
def test_rows_that_are_drawn_anew_are_told_from_a_changed_y(monkeypatch, y):
    monkeypatch.setattr(Honest, "leaks", [])
    run = partial(xe.cross_validate, X=GROUP[:, None], y=y, metrics="r2", cv=2, groups=GROUP)
    with pytest.raises(ValueError, match="does not pass their groups on"):
        run(BaggingRegressor(search(2), 2, random_state=0))
    run(TransformedTargetRegressor(search(2), func=np.negative, inverse_func=np.negative))
    assert Honest.leaks
    assert not any(Honest.leaks)


DAYS = pd.date_range("2020", periods=60)


def last_value(X_train, y_train, X_test):
    return np.interp(X_test["t"], X_train["t"].sort_values(), y_train.sort_values())


@pytest.mark.parametrize(
    "index", [DAYS, DAYS.to_period(), DAYS - DAYS[0], pd.MultiIndex.from_arrays([["a"] * 60, DAYS])], ids=type
)
def test_rows_in_time_are_not_shuffled_unasked(index):
    X = pd.DataFrame({"t": np.arange(60.0)}, index)
    run = partial(xe.cross_validate, last_value, X, X["t"], metrics="mean_absolute_error")
    for call in (run, partial(run, cv=5), lambda: xe.compare_learners({"a": Ridge}, {"b": (X.to_numpy(), X["t"])})):
        with pytest.raises(ValueError, match=r"time index.*cv=TimeSeriesSplit\(\d+\).*cv=KFold\("):
            call()
    assert run(cv=xe.TimeSeriesSplit(5)).mean["mean_absolute_error"] == 5.5
    assert run(cv=xe.KFold(5, random_state=0)).mean["mean_absolute_error"] < 0.2

    with pytest.raises(ValueError, match=r"shuffle=False.*shuffle=True"):
        xe.train_test_split(X)
    assert xe.train_test_split(X, shuffle=False)[1]["t"].min() == 42
    assert len(xe.train_test_split(X, shuffle=True)[1]) == 18

    bootstrap = partial(xe.bootstrap_632, Ridge, metric="r2", n_resamples=2, random_state=0)
    with pytest.raises(ValueError, match=r"groups=range\(len\(X\)\)"):
        bootstrap(X, X["t"])
    assert bootstrap(X, X["t"], groups=range(60)).estimate == pytest.approx(bootstrap(X.values, range(60)).estimate)


@pytest.mark.parametrize("cv", [xe.TimeSeriesSplit(5), ms.TimeSeriesSplit(5)], ids=type)
def test_times_out_of_order_are_refused(cv):
    X = pd.DataFrame({"t": np.arange(60.0)}, DAYS)[::-1]
    with pytest.raises(ValueError, match=r"\.sort_index\(\)"):
        xe.cross_validate(last_value, X, X["t"], metrics="max_error", cv=cv)
    X = X.sort_index()
    assert xe.cross_validate(last_value, X, X["t"], metrics="max_error", cv=cv).mean["max_error"] == 10


@pytest.mark.parametrize("argument", ["y", "groups", "sample_weight", "fit_params"])
def test_an_index_in_another_order_is_refused(argument):
    X, y = pd.DataFrame(NOISE), pd.Series(COIN)
    other = pd.Series({"y": COIN, "groups": GROUP}.get(argument, GROUP + 1))

    def run(x):
        keywords = {"y": y, argument: {"sample_weight": x} if argument == "fit_params" else x}
        return accuracy(GaussianNB, X=X, **keywords).mean

    with pytest.raises(ValueError, match=r"another order.*\.loc\[X.index\]"):
        run(other[::-1])
    assert run(other[::-1].loc[X.index]) == run(other.to_numpy())


def test_splitters_refuse_an_index_in_another_order():
    X, y = pd.DataFrame(NOISE), pd.Series(COIN)[::-1]
    for call in (
        lambda: xe.train_test_split(X, y),
        lambda: xe.train_test_split(X, stratify=y),
        lambda: xe.KFold().split(X, groups=y),
        lambda: xe.bootstrap_632(GaussianNB, X, y),
        lambda: xe.bias_variance(Ridge, NOISE, COIN, X, y),
        lambda: xe.scorer("r2")(Ridge().fit(NOISE, COIN), X, y),
    ):
        with pytest.raises(ValueError, match="another order"):
            call()


def test_requests_that_could_never_finish_are_refused_before_any_fit():
    def never(X_train, y_train, X_test):
        raise AssertionError

    for call in (
        lambda: xe.bootstrap_632(never, NOISE, COIN, n_resamples=10**10),
        lambda: xe.bias_variance(never, NOISE, COIN, NOISE, COIN, n_rounds=10**10),
        lambda: accuracy(never, cv=xe.KFold(n_repeats=10**10)),
        lambda: accuracy(never, cv=xe.HoldOut(n_repeats=10**10)),
        lambda: accuracy(never, cv=ms.LeavePOut(20)),
        lambda: xe.compare_learners({"a": never}, {"b": (NOISE, COIN)}, cv=xe.OutOfBag(10**10)),
        lambda: xe.compare_learners({"a": never}, {"b": (NOISE, COIN)}, cv=itertools.repeat(([0], [1]))),
    ):
        with pytest.raises(ValueError, match="limit of 1,000,000 fits"):
            call()


def test_joblibs_older_pool_of_processes():
    with joblib.parallel_config("multiprocessing"):
        assert accuracy(GaussianNB, n_jobs=2).mean == accuracy(GaussianNB).mean
