import json
import pickle
from base64 import b64decode
from functools import partial
from pathlib import Path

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
