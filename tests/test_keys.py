"""Groups, strata and subgroups that are neither small numbers nor text."""

from datetime import date
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr

import xpeval as xe
from tests.cases import data

CODES = np.arange(60) * 7 % 6
DAYS = np.datetime64("2020-01-01", "ns") + CODES * np.timedelta64(1, "D")
KEYS = {
    "bins": pd.cut(CODES, 6),
    "series of bins": pd.Series(pd.cut(CODES, np.arange(-3, 6)), index=CODES),
    "datetime64": DAYS,
    "timedelta64": DAYS - DAYS[0],
    "periods": pd.Series(DAYS).dt.to_period("D"),
    "polars": pl.Series(DAYS),
    "arrow": pa.array(DAYS),
    "xarray": xr.DataArray(DAYS),
    "dates": [date(2020, 1, 1 + code) for code in CODES],
    "uuids": [UUID(int=code) for code in CODES.tolist()],
}


@pytest.mark.parametrize("keys", KEYS.values(), ids=KEYS)
def test_keys_resample_as_their_codes_do(backend, keys):
    y, s = map(backend, data("binary-scores", 60))
    for option in ("groups", "stratify", "by"):
        ours, plain = (
            xe.evaluate(y, s, "brier_score_loss", n_resamples=20, random_state=0, **{option: x}) for x in (keys, CODES)
        )
        assert ours.to_pandas().drop(columns="subgroup").equals(plain.to_pandas().drop(columns="subgroup"))
    assert ours.get(subgroup=np.asarray(keys)[1]).estimate == plain.get(subgroup=CODES[1]).estimate


@pytest.mark.parametrize("keys", [*KEYS.values(), CODES.astype(np.uint64) + 2**63], ids=[*KEYS, "hashes"])
def test_keys_split_as_their_codes_do(keys):
    def splits(x):
        folds = [*xe.KFold(3, random_state=0).split(CODES, groups=x), *xe.LeaveOneOut().split(CODES, groups=x)]
        halves = [xe.train_test_split(range(60), random_state=0, **{option: x}) for option in ("groups", "stratify")]
        return [list(test) for _, test in folds + halves], xe.LeaveOneOut().get_n_splits(groups=x)

    assert splits(keys) == splits(CODES)


@pytest.mark.parametrize(
    "keys", [pd.cut([1, 9, 2], [0, 1, 2]), np.array([1, "NaT", 2], "M8[D]"), [UUID(int=1), None, UUID(int=2)]]
)
def test_a_missing_key_is_refused(keys):
    with pytest.raises(ValueError, match="groups holds a missing value in row 1"):
        xe.train_test_split([1, 2, 3], groups=keys)


@pytest.mark.parametrize("make", [np.array, pd.Series, pl.Series])
def test_a_missing_first_key_is_refused(make):
    with pytest.raises(ValueError, match="groups holds a missing value in row 0"):
        xe.train_test_split([1, 2, 3], groups=make(np.array(["NaT", 1, 2], "M8[ns]")))


@pytest.mark.parametrize("keys", [[object(), object(), object()], [date(2020, 1, 1), "a", "b"]])
def test_keys_without_an_order_are_refused_by_name(keys):
    with pytest.raises(TypeError, match=r"^groups (holds|mixes)"):
        xe.train_test_split([1, 2, 3], groups=keys)
