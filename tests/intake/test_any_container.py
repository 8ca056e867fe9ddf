"""The same data gives the same value or the same refusal, in any container and through any interface."""

import re
import warnings
from fractions import Fraction
from functools import partial

import jax
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
import xarray as xr

import xpeval as xe
from tests.cases import data, weights
from xpeval.validation._refit import FoldError

N, TRIALS = 48, 200
WORDS = np.array(["ant", "bee", "cat", "dog"], object)
CASES = [
    ("accuracy_score", "binary-labels", {}),
    ("f1_score", "binary-scores", {"threshold": 0.5}),
    ("f1_score", "multiclass-labels", {"average": "macro"}),
    ("recall_score", "multiclass-scores", {"average": "weighted"}),
    ("jaccard_score", "multilabel-labels", {"average": "micro"}),
    ("cohen_kappa_score", "multiclass-labels", {}),
    ("roc_auc_score", "binary-scores", {}),
    ("average_precision_score", "multiclass-scores", {}),
    ("log_loss", "multiclass-scores", {}),
    ("brier_score_loss", "binary-scores", {}),
    ("r2_score", "regression", {}),
    ("mean_absolute_error", "regression-outputs", {}),
    ("median_absolute_error", "regression", {}),
]


def listed(x):
    """With None for NaN."""
    return np.where(x != x, None, x).tolist()


def by_column(series, frame):
    return lambda x: series(listed(x)) if x.ndim == 1 else frame({f"c{j}": listed(x[:, j]) for j in range(x.shape[1])})


def in_pandas(x, change=lambda data: data):
    return change((pd.Series if x.ndim == 1 else pd.DataFrame)(x, 7 * np.arange(len(x))[::-1]))


def read_only_backwards(x):
    x = x[::-1].copy()[::-1]
    x.flags.writeable = False
    return x


def odd_booleans(x):
    return (x * 255).astype(np.uint8).view(bool) if np.isin(x, (0, 1)).all() else x


FOR_ANY = {
    "array": np.array,
    "list": listed,
    "tuple": lambda x: tuple(listed(x)),
    "list of rows": list,
    "dict values": lambda x: dict(enumerate(listed(x))).values(),
    "objects": lambda x: np.array(listed(x), object),
    "backwards": read_only_backwards,
    "masked": lambda x: np.ma.array(np.where(x != x, x.flat[0], x), mask=x != x),
    "pandas": in_pandas,
    "nullable": partial(in_pandas, change=lambda data: data.convert_dtypes()),
    "arrow in pandas": partial(in_pandas, change=lambda data: data.convert_dtypes(dtype_backend="pyarrow")),
    "pandas lists": lambda x: pd.Series(listed(x), 7 * np.arange(len(x))[::-1]),
    "polars": by_column(pl.Series, pl.DataFrame),
    "polars lists": lambda x: pl.Series(listed(x)),
    "arrow": by_column(pa.array, pa.table),
    "arrow chunks": by_column(lambda items: pa.chunked_array([items[:20], items[20:]]), pa.record_batch),
    "xarray": xr.DataArray,
}
FOR_NUMBERS = {
    "fractions": lambda x: np.vectorize(lambda v: Fraction(v) if np.isfinite(v) else v, [object])(x * 1.0).tolist(),
    "big-endian": lambda x: x.astype(x.dtype.newbyteorder(">")),
    "matrix": lambda x: x.view(np.matrix) if x.ndim == 2 else x,
    "odd booleans": odd_booleans,
    "tensor": lambda x: torch.tensor(x, dtype=torch.float32, requires_grad=True),
    "list of tensors": lambda x: list(torch.tensor(x)),
    "jax": jax.device_put,
}
FOR_TEXT = {
    "categorical": pd.Categorical,
    "polars categorical": lambda x: pl.Series(listed(x), dtype=pl.Categorical),
    "arrow dictionary": lambda x: pa.array(listed(x)).dictionary_encode(),
}


def direct(name, y, p, w, options):
    return getattr(xe, name)(y, p, sample_weight=w, **options)


def accumulated(name, y, p, w, options):
    acc = xe.Accumulator(name, **options)
    for _ in range(2):  # the second batch is like the first, and may skip its checks
        acc.update(y, p, sample_weight=w)
    return acc.compute()[name]


def bootstrapped(name, y, p, w, options):
    return xe.bootstrap(name, y, p, sample_weight=w, n_resamples=20, random_state=0, **options).estimate


def evaluated(name, y, p, w, options):
    report = xe.evaluate(y, {"a": p, "b": p}, name, sample_weight=w, n_resamples=20, random_state=0, **options)
    return report.get(model="b").estimate


def cross_validated(name, y, p, w, options):
    """The predictions are the features, of a model that returns them."""
    halves = np.arange(N // 2), np.arange(N // 2, N)
    result = xe.cross_validate(
        lambda _x, _y, x, **_: x, p, y, metrics=name, cv=[halves, halves[::-1]], sample_weight=w, **options
    )
    return result.pooled[name]


def draw(rng):
    """A case, its arrays, and what an error must say if they have a fault."""
    name, kind, options = CASES[rng.integers(len(CASES))]
    y, p = data(kind, N, int(rng.integers(1000)))
    arrays = [y, p, weights(N) if rng.random() < 0.4 else None]
    if kind.startswith("multiclass") and rng.random() < 0.5:
        arrays[:2] = WORDS[y], WORDS[p] if p.ndim == 1 else p
    if kind.startswith("multiclass"):  # which an accumulator must be told
        options = options | {"labels": WORDS.tolist() if arrays[0].dtype == object else [0, 1, 2, 3]}
    fault, at = rng.choice(["none", "none", "missing", "short"]), int(rng.integers(2 + (arrays[2] is not None)))
    if fault == "missing":
        arrays[at] = arrays[at].astype(object if arrays[at].dtype == object else float)
        arrays[at].flat[rng.integers(1, arrays[at].size)] = np.nan
    elif fault == "short":
        arrays[at] = arrays[at][:-1]
    return name, options, arrays, {"missing": "missing|NaN", "short": f"{N - 1}"}.get(fault)


def contain(x, rng):
    if x is None:
        return "None", None
    containers = FOR_ANY | (FOR_TEXT if x.dtype == object else FOR_NUMBERS)
    name = rng.choice(list(containers))
    return str(name), containers[name](x)


@pytest.mark.parametrize("interface", [direct, accumulated, bootstrapped, evaluated, cross_validated])
def test_any_container_through_any_interface(interface):
    failures = []
    for seed in range(TRIALS):
        rng = np.random.default_rng(seed)
        name, options, arrays, refusal = draw(rng)
        chosen, held = zip(*(contain(x, rng) for x in arrays), strict=True)
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # of so few resamples
                found = float(interface(name, *held, options))
        except (ValueError, FoldError) as error:
            found = error
        if refusal is None:
            is_right = found == pytest.approx(direct(name, *arrays, options), rel=1e-6)
        else:
            is_right = isinstance(found, Exception) and re.search(refusal, str(found))
        if not is_right:
            failures.append(f"Seed {seed}: {name} of {chosen} gives {found!r} for {refusal or 'a value'}")
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("interface", [direct, accumulated, bootstrapped, evaluated, cross_validated])
def test_ordered_grades_through_any_interface(interface):
    y, p = data("multiclass-labels", N)
    grades = ["none", "mild", "moderate", "grave"]
    for make in (
        lambda x: pd.Series(pd.Categorical.from_codes(x, grades, ordered=True)),
        lambda x: pl.Series(np.take(grades, x), dtype=pl.Enum(grades)),
        lambda x: pa.DictionaryArray.from_arrays(x, grades, ordered=True),
    ):
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            found = interface("cohen_kappa_score", make(y), make(p), None, {"weights": "quadratic"})
        assert found == pytest.approx(xe.cohen_kappa_score(y, p, weights="quadratic"))


def second_update(y, p, **per_row):
    acc = xe.Accumulator("roc_auc")
    acc.update(y.sort_index(), p.sort_index(), **{name: x.sort_index() for name, x in per_row.items()})
    acc.update(y, p, **per_row)


@pytest.mark.parametrize(
    "call",
    [
        lambda y, p, other: second_update(y, other),
        *(
            lambda y, p, other, name=name: second_update(y, p, **{name: other})
            for name in ("sample_weight", "by", "groups", "ids")
        ),
        *(
            lambda y, p, other, name=name: xe.bootstrap("roc_auc", y, p, **{name: other})
            for name in ("groups", "stratify")
        ),
        *(lambda y, p, other, name=name: xe.evaluate(y, p, "roc_auc", **{name: other}) for name in ("groups", "by")),
        lambda y, p, other: xe.evaluate(y.to_numpy(), {"a": p, "b": other}, "roc_auc"),
        lambda y, p, other: xe.delong_test(y.to_numpy(), p, other),
        lambda y, p, other: xe.delong_interval(y, p, groups=other),
        lambda y, p, other: xe.mcnemar_test(y.to_numpy(), y, other),
        lambda y, p, other: xe.paired_t_test(p, other, test_fraction=0.1),
        lambda y, p, other: xe.friedman_test({"a": p, "b": other}),
        lambda y, p, other: xe.curve_band("roc", y, p, groups=other),
        lambda y, p, other: xe.auc(p.sort_values(), p.sort_values().iloc[::-1]),
        lambda y, p, other: xe.train_test_split(p, other),
        lambda y, p, other: xe.pawn(p.to_frame(), other),
    ],
)
def test_a_reordered_index_is_refused_everywhere(call):
    y, p = map(pd.Series, data("binary-scores", N))
    with pytest.raises(ValueError, match="same index labels in another order"):
        call(y, p, y.iloc[::-1])
