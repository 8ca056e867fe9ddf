"""The ways to ask for one number. Each is called as `call(metric, y_true, y_pred, **options)`."""

import warnings
from functools import partial

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import xpeval as xe

PER_ROW = ("sample_weight", "groups", "by", "ids")


def direct(metric, y, p, **options):
    return metric(y, p, **options)


def streamed(metric, y, p, num_classes=None, **options):
    """In three batches, unless there are fewer rows."""
    per_row = {name: options.pop(name) for name in PER_ROW if name in options}
    acc, n = (
        xe.Accumulator({"m": partial(metric, **options)}, num_classes=num_classes),
        len(p) if type(p) is list else p.shape[0],
    )

    def cut(x, part):
        return x[part] if x is not None and not hasattr(x, "to_device") else x if x is None else x[part, ...]

    for start in range(0, n, step := -(-n // 3)):
        part = slice(start, min(n, start + step))
        acc.update(cut(y, part), cut(p, part), **{name: cut(x, part) for name, x in per_row.items()})
    return acc.compute()["m"]


def chunked(metric, y, p, **options):
    def spread(x):
        if hasattr(x, "columns"):
            return dd.from_pandas(x if isinstance(x, pd.DataFrame) else x.to_pandas(), npartitions=3)
        return dd.from_pandas(x, npartitions=3) if isinstance(x, pd.Series) else da.from_array(np.asarray(x), 4)

    return metric(spread(y), spread(p), **options)


def bootstrapped(metric, y, p, **options):
    with warnings.catch_warnings(action="ignore", category=xe.ZeroWidthIntervalWarning):
        return xe.bootstrap(metric, y, p, n_resamples=20, random_state=0, **options).estimate


def evaluated(metric, y, p, **options):
    return xe.evaluate(y, {"A": p}, metric, n_resamples=0, **options).get().estimate


every_interface = pytest.mark.parametrize("call", [direct, streamed, chunked, bootstrapped, evaluated])
