"""What data frames and their columns declare: names, levels and row labels."""

import datetime
import re

import dask.dataframe as dd
import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr

import xpeval as xe
from xpeval._array import Levels, column_names, declared_levels, has_time_index
from xpeval._intake import refuse_misaligned, take_in
from xpeval._intake.keys import as_keys

GRADES = ("mild", "unused", "moderate", "grave")
SEEN = ["grave", "mild", "moderate", "mild"]
ORDERED = pd.Categorical(SEEN, GRADES, ordered=True)
RANKED = {
    "categorical": ORDERED,
    "pandas": pd.Series(ORDERED),
    "index": pd.Index(ORDERED),
    "one column": pd.DataFrame({"grade": ORDERED}),
    "enum": pl.Series(SEEN, dtype=pl.Enum(GRADES)),
    "arrow": pa.array(ORDERED),
    "chunked": pa.chunked_array([pa.array(ORDERED)[:1], pa.array(ORDERED)[1:]]),
    "arrow in pandas": pd.Series(pd.arrays.ArrowExtensionArray(pa.array(ORDERED))),
    "narwhals": nw.from_native(pd.Series(ORDERED), series_only=True),
}
DAYS = pd.date_range("2020-01-01", periods=4)


def levels_of(y, p):
    return take_in(y, p, None, ("y_true", "y_pred"), "f1_score").levels


@pytest.mark.parametrize("grades", RANKED.values(), ids=RANKED)
def test_an_ordered_categorical_keeps_its_levels(grades):
    assert declared_levels(grades) == levels_of(grades, SEEN) == levels_of(SEEN, grades) == Levels(GRADES, True)
    codes, levels = as_keys(grades, "by", declared_order=True)
    assert (codes.tolist(), levels) == ([2, 0, 1, 0], ["mild", "moderate", "grave"])
    assert as_keys(grades, "groups").levels is None


def test_what_other_columns_declare():
    assert declared_levels(pd.Series(pd.Categorical([3, 1], [3, 2, 1]))) == Levels((3, 2, 1), False)
    for plain in (SEEN, np.array(SEEN), pd.Series(SEEN), pl.Series(SEEN, dtype=pl.Categorical), pl.Series([1]), None):
        assert declared_levels(plain) is None
    assert declared_levels(pa.array(SEEN).dictionary_encode()) is None


def test_the_levels_of_both_arguments():
    assert levels_of(pd.Categorical(SEEN), ORDERED) == Levels(GRADES, True)
    assert levels_of(ORDERED, ORDERED.remove_unused_categories()) == Levels(GRADES, True)
    with pytest.raises(ValueError, match=r"y_true has the ordered levels .* another order"):
        levels_of(ORDERED, pd.Categorical(SEEN, ordered=True))


def test_column_names_of_any_type():
    columns = {"b": [1], "a": [2]}
    for make in (pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table, pa.record_batch, lambda x: dd.from_dict(x, 1)):
        assert column_names(make(columns)) == ["b", "a"]
    for names in ([2021, 2020], ["a", "a"], [("a", 1), ("a", 0)]):
        assert column_names(pd.DataFrame([[1, 2]], columns=names)) == names
    assert column_names(pd.Series([1])) is column_names(np.eye(2)) is None


@pytest.mark.parametrize("n", [5, 3000])
def test_frames_of_mixed_or_repeated_columns(n):
    x = np.arange(3 * n).reshape(n, 3) % 2
    columns = {"a": x[:, 0] > 0, "b": x[:, 1], "c": x[:, 2] * 1.0}
    frames = [make(columns) for make in (pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch)]
    for frame in [*frames, frames[0].convert_dtypes(), frames[0].set_axis(["a"] * 3, axis=1)]:
        assert xe.mean_absolute_error(frame, x + 1) == 1


def test_a_lazy_frame_is_refused():
    with pytest.raises(TypeError, match=r"y_true is a lazy LazyFrame\. Collect"):
        xe.mean_absolute_error(pl.LazyFrame({"a": [1]}), [1])


def follow_advice(y_true, y_pred, reading):
    with pytest.raises(ValueError, match="in another order") as refusal:
        xe.mean_absolute_error(y_true, y_pred)
    call = re.search(rf"by {reading}, pass (\S+)\.( |$)", str(refusal.value))[1]
    return xe.mean_absolute_error(y_true, eval(call))


@pytest.mark.parametrize(
    "index",
    [pd.RangeIndex(4), pd.Index(list("abcd")), DAYS, pd.MultiIndex.from_product([[0, 1], ["a", "b"]]), [1, "a", 2, 3]],
)
def test_the_same_labels_in_another_order_are_refused(index):
    y = pd.Series([0.0, 1, 2, 3], index)
    assert follow_advice(y, y.iloc[::-1], "label") == follow_advice(y.to_frame(), y.iloc[::-1].to_frame(), "label") == 0
    assert follow_advice(y, y.iloc[::-1], "position") == 2
    with pytest.raises(ValueError, match="y_pred and sample_weight have the same index labels"):
        xe.mean_absolute_error(y.to_numpy(), y, sample_weight=y.iloc[::-1])


def test_an_unrelated_index_goes_by_position():
    y = pd.Series([0.0, 1, 2, 3], [0, 1, 4, 5])
    for index in ([0, 1, 2, 3], [5, 3, 2, 0], [0.0, 1, 4, 5], list("abcd"), DAYS, [5, 5, 0, 0]):
        assert xe.mean_absolute_error(y, y.set_axis(index)) == 0


def test_any_two_arguments_are_compared():
    first, repeats = pd.Series([1, 2, 3]), pd.Series([1, 2, 3], [7, 7, 8])
    with pytest.raises(ValueError, match=r"groups and by have .* without repeats"):
        refuse_misaligned({"X": first, "y": None, "ids": [1, 2, 3], "groups": repeats, "by": repeats.iloc[::-1]})


def test_data_arrays_are_matched_by_dimension_and_label():
    y = xr.DataArray(np.arange(4.0).reshape(2, 2), {"time": DAYS[:2], "site": ["a", "b"]})
    assert xe.mean_absolute_error(y, y + 1) == xe.mean_absolute_error(y, (y + 1).rename(time="t", site="s")) == 1
    assert follow_advice(y, y[::-1], "label") == follow_advice(y, y[:, ::-1], "label") == 0
    assert follow_advice(y[:, 0], y[::-1, 0].to_series(), "label") == 0
    assert follow_advice(y, y.T, "position") == 0.5
    with pytest.raises(ValueError, match=r"\.transpose\('time', \.\.\.\)"):
        xe.accuracy_score(xr.DataArray([0, 1], dims="time"), y.T)


def test_the_values_of_dicts_are_matched_like_series():
    y, p = {"a": 1, "b": 2}.values(), {"b": 2, "a": 1}.values()
    with pytest.raises(ValueError, match=r"\[y_pred\.mapping\[key\] for key in y_true\.mapping\]"):
        xe.mean_absolute_error(y, p)
    assert xe.mean_absolute_error(y, [p.mapping[key] for key in y.mapping]) == 0
    assert xe.mean_absolute_error(y, {"c": 2, "d": 1}.values()) == 1


def test_time_indexes():
    panel = pd.MultiIndex.from_product([DAYS[:2], ["a", "b"]])
    for index in (DAYS, DAYS.tz_localize("UTC"), DAYS.to_period("D"), DAYS - DAYS[0], DAYS.date, panel):
        frame = pd.DataFrame({"x": range(4)}, index)
        assert has_time_index(frame, rising=True)
        assert has_time_index(frame.x.iloc[::-1])
        assert not has_time_index(frame.iloc[::-1], rising=True)
    assert has_time_index(xr.DataArray(range(4), {"time": DAYS}), rising=True)
    for plain in (pd.Series(DAYS), pl.Series([datetime.date(2020, 1, 1)]), np.arange(4), [1], None):
        assert not has_time_index(plain)
