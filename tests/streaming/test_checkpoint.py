import json
import pickle
from base64 import b64decode
from functools import partial
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
import torch

import xpeval as xe

SAVED = Path(__file__).with_name("checkpoints_v1.json")


def rows(n, shape=()):
    """Data that needs no random generator, whose stream could change."""
    cells = np.arange(n * int(np.prod(shape))).reshape(n, *shape)
    return np.arange(n) * 7 % 11, (cells * 37 % 101 + 1) / 128


def scenarios():
    """Between them, these use every kind of store. Each is `(metrics, options, y_true, y_pred, per-row keywords)`."""
    y, s = rows(400)
    binary = ["roc_auc", "f1", "log_loss", "expected_calibration_error", "r2", "max_error", "median_absolute_error"]
    yield binary, {"threshold": 0.5}, y % 2, s, {}
    yield (
        ["roc_auc", "confusion_matrix"],
        {"threshold": 0.5, "pos_label": "b"},
        np.array(["a", "b"])[y % 2],
        s.round(1),
        {},
    )
    yield ["roc_auc"], {"max_bins": 128}, y % 2, s, {"sample_weight": y + 0.5}
    y, z = rows(40, (3,))
    yield ["roc_auc", "top_k_accuracy", "accuracy"], {"from_logits": True}, y % 3, z, {"ids": np.arange(40)}
    yield ["roc_auc_ovo", "roc_auc_micro"], {"from_logits": True}, y % 3, z, {}
    yield ["f1_macro", "jaccard_samples"], {"threshold": 0.5, "zero_division": 0}, (z * 128 % 3 > 0).astype(int), z, {}
    yield ["matthews_corrcoef"], {"num_classes": 260}, y, y // 2 * 2, {}


def more_scenarios(version):
    yield from scenarios()
    y, s = rows(60)
    shares = np.c_[s / 2, s / 2, 1 - s]
    rmse = partial(xe.root_mean_squared_error, multioutput="raw_values")
    yield {"each": rmse, "r2": "r2"}, {}, np.c_[y, -y], np.c_[s, s], {"sample_weight": y + 0.5}
    yield (
        ["log_loss", "brier_score_loss", "f1_macro"],
        {"labels": ["c", "a", "b"]},
        np.array([*"abc"])[y % 3],
        shares,
        {},
    )
    yield (
        ["accuracy", "jaccard_macro"],
        {"ignore_index": 9, "num_classes": 11},
        y.reshape(20, 1, 3),
        y[::-1].reshape(20, 1, 3),
        {},
    )
    yield ["roc_curve", "calibration_curve"], {}, 2 * (y % 2) - 1, s, {}
    if version > 1:
        yield ["f1", "roc_auc", "mse"], {"threshold": 0.5}, y % 2, s, {"by": y % 3, "groups": y}
        yield ["pearson", "spearman", "mean"], {}, y, s, {}
        yield ["ndcg"], {}, y % 3, s, {"query": np.arange(60) // 6}


def filled(metrics, options, y, p, per_row):
    acc = xe.Accumulator(metrics, **options)
    acc.update(y, p, **per_row)
    return acc


@pytest.mark.parametrize(("index", "scenario"), list(enumerate(scenarios())))
def test_version_1_still_opens_whole(backend, index, scenario):
    state = json.loads(SAVED.read_text())[index]
    metrics, options, y, p, per_row = scenario
    loaded, fresh = xe.Accumulator(metrics, **options), filled(*scenario)
    loaded.load_state_dict(state | {"arrays": b64decode(state["arrays"])})
    more = {name: x[:9] + 100 for name, x in per_row.items()}
    loaded.update(backend(y[:9]), backend(p[:9]), **more)
    fresh.update(y[:9], p[:9], **more)
    backend.check(tuple(loaded.compute().values()), tuple(fresh.compute().values()), 1e-12 if backend.wide else 0.01)


@pytest.mark.parametrize(
    ("version", "index", "scenario"), [(v, i, case) for v in (1, 2) for i, case in enumerate(more_scenarios(v))]
)
def test_stored_pickles_open_whole(version, index, scenario):
    """Each file holds what `filled` gave when its format was the latest. Never make one again."""
    with ZipFile(SAVED.with_name(f"pickles_v{version}.zip")) as archive:
        loaded, fresh = pickle.loads(archive.read(f"{index}.pickle")), filled(*scenario)
    _, _, y, p, per_row = scenario
    for acc in (loaded, fresh):
        acc.update(y[:9], p[:9], **{name: x[:9] + 100 for name, x in per_row.items()})
    for found, expected in zip(loaded.compute().values(), fresh.compute().values(), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-12)


def test_a_stored_lightning_metric_opens_whole():
    with ZipFile(SAVED.with_name("pickles_v1.zip")) as archive:
        metric = pickle.loads(archive.read("lightning.pickle"))  # of the labels 0, 1, 1 and the scores .2, .7, .1
    assert metric(torch.tensor([0, 1]), torch.tensor([0.0, 0.9])) == 1
    assert metric.compute().item() == pytest.approx(5 / 6)


@pytest.mark.parametrize("scenario", list(more_scenarios(2)))
def test_pickles_hold_only_public_names(scenario):
    modules = []

    class Watcher(pickle.Unpickler):
        def find_class(self, module, name):
            modules.append((module, name))
            return super().find_class(module, name)

    Watcher(BytesIO(pickle.dumps(filled(*scenario)))).load()
    assert [name for module, name in modules if module.startswith("xpeval")] == ["Accumulator"]


@pytest.mark.parametrize("scenario", list(scenarios()))
def test_safe_loading_and_pickling(scenario, tmp_path):
    acc, loaded = filled(*scenario), xe.Accumulator(scenario[0], **scenario[1])
    torch.save(acc.state_dict(), tmp_path / "state.pt")
    loaded.load_state_dict(torch.load(tmp_path / "state.pt", weights_only=True))
    np.testing.assert_equal(loaded.compute(), acc.compute())
    np.testing.assert_equal(pickle.loads(pickle.dumps(acc)).compute(), acc.compute())


def test_bfloat16_and_faults_survive():
    acc = filled("roc_auc", {}, torch.tensor([0, 1, 1]), torch.tensor([7, 8, torch.nan]).bfloat16(), {})
    twin = pickle.loads(pickle.dumps(acc))
    with pytest.raises(ValueError, match="batch 0"):
        twin.compute()
    assert torch.equal(twin.compute(invalid="omit")["roc_auc"], torch.tensor(1, dtype=torch.float64))


def test_loading_replaces_a_computed_value(backend):
    acc, other = (filled("roc_auc", {}, backend([0, 1]), backend(s), {}) for s in ([0.1, 0.9], [0.9, 0.1]))
    backend.check(acc.compute()["roc_auc"], 1)
    acc.load_state_dict(other.state_dict())
    backend.check(acc.compute()["roc_auc"], 0)


def test_a_bad_state_is_refused_and_changes_nothing():
    new = partial(filled, y=[0, 1], p=[0.2, 0.9], per_row={})
    acc = new("f1", {"threshold": 0.5})
    state = acc.state_dict()
    flipped = bytearray(state["arrays"])
    flipped[200] ^= 1
    for bad, message in [
        (new("f1", {"threshold": 0.6}).state_dict(), "same arguments"),
        (new("recall", {"threshold": 0.5}).state_dict(), "same arguments"),
        (state | {"arrays": bytes(flipped)}, "damaged"),
        (state | {"description": state["description"][:-1]}, "damaged"),
        ({key: value for key, value in state.items() if key != "arrays"}, "damaged"),
        (state | {"version": 3}, "version 3"),
        ({}, "not an Accumulator's"),
    ]:
        with pytest.raises(ValueError, match=message):
            acc.load_state_dict(bad)
        assert acc.state_dict() == state


def test_a_merge_of_other_labels_or_shapes_is_refused():
    acc = filled("roc_auc", {}, [0, 1], [0.2, 0.9], {})
    state = acc.state_dict()
    for y, p, message in (([-1, 1], [0.2, 0.9], "different labels"), ([0, 1], np.eye(3)[:2], "3 classes")):
        with pytest.raises(ValueError, match=message):
            acc.merge(filled("roc_auc", {}, y, p, {}))
        assert acc.state_dict() == state
