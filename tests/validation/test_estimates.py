import tracemalloc
from functools import partial

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk
from sklearn import model_selection
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import xpeval as xe
from tests.cases import data
from tests.uncertainty.marks import each_library
from tests.validation.models import blobs, given, least_squares, nearest


def test_632_on_random_labels(rng):
    """The true error rate is one half, and the apparent one is 0."""
    X, y = rng.normal(size=(1000, 2)), rng.permutation(1000) % 2
    result = xe.bootstrap_632(KNeighborsClassifier(1), X, y, n_resamples=40, random_state=0)
    assert (result.apparent, result.no_information) == (0, pytest.approx(0.5))
    assert result.estimate == pytest.approx(0.5, abs=0.05)
    assert result.plain == pytest.approx(0.32, abs=0.03)


def test_632_follows_the_formula(backend):
    X, y = blobs(60)
    result = xe.bootstrap_632(nearest, backend(X), backend(y), n_resamples=8, random_state=0)
    error = backend.host(result.scores).mean()
    weight = 0.632 / (1 - 0.368 * error / 0.5)
    assert 0.05 < error < 0.45
    backend.check((result.out_of_bag, result.plain, result.estimate), (error, 0.632 * error, weight * error))
    accuracy = xe.bootstrap_632(nearest, X, y, metric="accuracy", n_resamples=8, random_state=0)
    assert accuracy.estimate == pytest.approx(1 - weight * error)


def test_632_scores_the_rows_left_out():
    seen = []

    def guess_zero(X_train, y_train, X_test):
        seen.append((set(X_train // 3), X_test))
        return 0 * X_test

    X = np.arange(30)
    result = xe.bootstrap_632(guess_zero, X, X, metric="mean_absolute_error", groups=X // 3, n_resamples=5)
    assert result.scores == pytest.approx([test.mean() for _, test in seen[1:]])
    assert all(train ^ set(test // 3) == set(range(10)) for train, test in seen[1:])
    assert (result.overfitting, result.estimate) == (0, result.plain)


@pytest.mark.parametrize(
    ("metric", "kind"),
    [
        (xe.error_rate, "multiclass-labels"),
        (partial(xe.f1_score, average="macro"), "multiclass-scores"),
        (xe.precision_score, "binary-labels"),
        (xe.log_loss, "binary-scores"),
        (xe.brier_score_loss, "multiclass-scores"),
        (xe.average_precision_score, "binary-scores"),
        (xe.root_mean_squared_error, "regression"),
        (xe.r2_score, "regression-outputs"),
        (xe.mean_absolute_error, "regression"),
    ],
)
@each_library
def test_no_information_is_the_metric_on_all_pairs(backend, metric, kind):
    y, predicted = data(kind, 40)
    expected = metric(*(x[index.ravel()] for x, index in zip((y, predicted), np.indices((40, 40)), strict=True)))
    result = xe.bootstrap_632(given, backend(predicted), backend(y), metric=metric, n_resamples=1, random_state=0)
    backend.check(result.no_information, expected)


def test_632_with_strings_and_with_a_metric_of_ones_own():
    X, y = blobs()

    def run(y, **options):
        return xe.bootstrap_632(GaussianNB(), X, y, n_resamples=5, random_state=0, **options).to_pandas().to_numpy()

    assert run(np.array(["a", "b"])[y]) == pytest.approx(run(y))
    assert run(y, metric=sk.zero_one_loss, higher_is_better=False) == pytest.approx(run(y), abs=0.02)
    with pytest.raises(ValueError, match="higher_is_better"):
        run(y, metric=sk.zero_one_loss)


def test_632_needs_memory_for_a_few_resamples_only():
    y = np.arange(5000) % 2
    xe.bootstrap_632(given, y, y, n_resamples=1)
    tracemalloc.start()
    xe.bootstrap_632(given, y, y, n_resamples=100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 25 * y.nbytes


def test_least_squares_matches_the_closed_form(rng):
    """A line through a parabola: the bias is the variance of x^2, and the variance is the sandwich formula's."""
    x, x_test = rng.uniform(-1, 1, 4000), np.linspace(-1, 1, 4000)
    X, X_test = (np.column_stack([np.ones(4000), v]) for v in (x, x_test))
    y, y_test = (v**2 + rng.normal(0, 0.5, 4000) for v in (x, x_test))
    parts = xe.bias_variance(least_squares, X, y, X_test, y_test, noiseless=x_test**2, n_rounds=600, random_state=0)
    assert parts.bias == pytest.approx(4 / 45, rel=0.02)
    assert parts.variance == pytest.approx((2 * 0.25 + 4 / 45 + 44 / 315) / 4000, rel=0.15)
    assert parts.noise == pytest.approx(0.25, rel=0.06)
    assert parts.loss == pytest.approx(parts.bias + parts.variance + parts.noise, rel=0.03)


def recorded(model, backend):
    rounds = []

    def fit_predict(*arrays):
        rounds.append(model(*arrays))
        return rounds[-1]

    return fit_predict, lambda: np.array([backend.host(x) for x in rounds])


@pytest.mark.parametrize("with_noise", [False, True])
def test_squared_loss_by_definition(backend, with_noise):
    (X, _), (X_test, _) = blobs(30), blobs(20, seed=1)
    y, y_test, best = X[:, :2] ** 2 + 100, X_test[:, :2] ** 2 + 100, abs(X_test[:, :2]) + 100
    model, rounds = recorded(nearest, backend)
    options = {"n_rounds": 7, "noiseless": backend(best) if with_noise else None, "random_state": 0}
    parts = xe.bias_variance(model, *map(backend, (X, y, X_test, y_test)), **options)
    p = rounds().astype(float)
    bias = ((p.mean(0) - (best if with_noise else y_test)) ** 2).mean()
    backend.check((parts.loss, parts.bias, parts.variance), (((p - y_test) ** 2).mean(), bias, p.var(0).mean()))
    backend.check(parts.noise, ((best - y_test) ** 2).mean() if with_noise else np.nan)
    backend.check(parts.bias + parts.variance + parts.net_noise, backend.host(parts.loss))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_zero_one_loss_follows_domingos(backend, n_classes):
    (X, y), (X_test, y_test) = blobs(30, n_classes), blobs(40, n_classes, seed=1)
    best, (model, rounds) = X_test[:, :n_classes].argmax(1), recorded(nearest, backend)
    arrays = map(backend, (X, y, X_test, y_test))
    parts = xe.bias_variance(model, *arrays, loss="0-1", n_rounds=9, noiseless=best, random_state=0)
    p = rounds()
    main = stats.mode(p).mode
    bias, variance, noise = main != best, (p != main).mean(0), best != y_test
    backend.check((parts.bias, parts.variance, parts.noise), (bias.mean(), variance.mean(), noise.mean()))
    backend.check(parts.net_variance, np.where(bias, -(p == best).mean(0), variance).mean())
    backend.check(parts.net_noise, (noise * ((p == best).mean(0) - (p == y_test).mean(0))).mean())
    backend.check((parts.loss, parts.bias + parts.net_variance + parts.net_noise), ((p != y_test).mean(),) * 2)


def test_zero_one_loss_with_strings_and_class_scores():
    (X, y), (X_test, y_test) = blobs(60, 3), blobs(40, 4, seed=1)
    names = np.array(list("bcda"))
    run = partial(xe.bias_variance, loss="0-1", n_rounds=5, random_state=0)
    expected = run(GaussianNB(), X, y, X_test, y_test)
    for model in (GaussianNB(), lambda X, y, X_test: GaussianNB().fit(X, y).predict_proba(X_test)):
        assert repr(run(model, X, names[y], X_test, names[y_test])) == repr(expected)
    assert "includes the noise" in repr(expected)


def test_bias_variance_refuses_bad_input():
    with pytest.raises(ValueError, match="prediction holds NaN"):
        xe.bias_variance(given, [1, 2], [1, 2], [np.nan], [1])
    with pytest.raises(TypeError, match="y_test holds strings"):
        xe.bias_variance(given, [1, 2], ["a", "b"], [1], ["a"])
    with pytest.raises(ValueError, match="X_test has 1 rows, but noiseless has 2"):
        xe.bias_variance(given, [1, 2], [1, 2], [1], [1], noiseless=[1, 2])


@pytest.mark.parametrize("metric", ["accuracy", "error_rate"])
def test_compare_learners(metric):
    learners = {"bayes": GaussianNB(), "twin": GaussianNB(), "dummy": DummyClassifier()}
    datasets = {f"set {seed}": blobs(seed=seed) for seed in range(4)}
    new_each_time = model_selection.KFold(3, shuffle=True, random_state=np.random.RandomState(0))
    result = xe.compare_learners(learners, datasets, metric=metric, cv=new_each_time)
    assert result.friedman().mean_ranks.tolist() == [1.5, 1.5, 3]
    assert result.nemenyi(alpha=0.1).names == list(result.to_pandas()) == list(learners)
    assert result.results["set 0"]["bayes"].compare(result.results["set 0"]["twin"]).pvalue == 1
    default = xe.compare_learners(learners, datasets, metric=metric)
    assert default.scores[2, 0] == xe.cross_validate(GaussianNB(), *datasets["set 2"], metrics=metric).mean[metric]


@each_library
def test_compare_learners_on_every_backend(backend):
    learners = {"given": given, "negated": lambda X, y, X_test: -X_test}
    datasets = {seed: (backend(blobs(seed=seed)[0][:, 1]), blobs()[1], np.arange(90) // 6) for seed in range(2)}
    result = xe.compare_learners(learners, datasets, metric="roc_auc", cv=3, pooled=True)
    areas = [sk.roc_auc_score(blobs()[1], blobs(seed=seed)[0][:, 1]) for seed in range(2)]
    backend.check(result.scores, [[area, 1 - area] for area in areas])
    backend.check(result.friedman().mean_ranks, [1, 2])


def test_rounding_decides_no_rank():
    y, cv = np.zeros(3), xe.KFold(3, shuffle=False)
    learners = {"rising": lambda X, y, X_test: X_test[:, 0], "falling": lambda X, y, X_test: X_test[:, 1]}
    datasets = dict.fromkeys("ab", ([[0.1, 0.3], [0.2, 0.2], [0.3, 0.1]], y))
    assert xe.compare_learners(learners, datasets, metric="max_error", cv=cv).friedman().pvalue == 1


def test_errors_name_the_learner_and_the_data_set():
    y = [0, 1] * 10
    with pytest.raises(xe.FoldError, match="learner was 'broken', and the data set 'a'"):
        xe.compare_learners({"given": given, "broken": lambda *_: None}, {"a": (y, y)})
    with pytest.warns(xe.UndefinedMetricWarning):
        result = xe.compare_learners({"p": given, "q": given}, {"a": (y, y), "b": (y, [1] * 20)}, metric="roc_auc")
    with pytest.raises(ValueError, match="row 'b', column 'p'"):
        result.friedman()
