"""A random call: its metric, size, values, container, options and interface."""

from dataclasses import dataclass, field

import jax.numpy as jnp
import numpy as np
import pandas as pd
import polars as pl
import torch
from scipy.special import expit, softmax

import xpeval as xe
from benchmarks.jobs.catalogue import COST
from xpeval.metrics._declare import DECLARED, Metric

SIZES = [100, 8192, 8193, 20_000, 131_072, 131_073, 1_000_000, 1_000_000, 10_000_000]
MAX_ELEMENTS = 20_000_000
ONE_LABEL = ("balanced", "matthews", "cohen", "top_k", "cost_sensitive", "confusion", "hinge", "d2_")
FORMS = {("labels", False): "threshold", ("labels", True): "class scores"}
FORMS |= {(needs, many): "logits" for needs in ("scores", "probabilities") for many in (False, True)}
REQUIRED = {"beta": 2.0, "specificity": 0.9, "recall": 0.9, "power": 1.3, "alpha": 0.9}


def frame(library):
    return lambda x: (library.Series if x.ndim == 1 else library.DataFrame)(x)


CONTAINERS = {
    "numpy": np.asarray,
    "torch": lambda x: torch.from_numpy(x) if x.dtype.kind != "U" else x,
    "jax": lambda x: jnp.asarray(x) if x.dtype.kind != "U" else x,
    "pandas": frame(pd),
    "polars": frame(pl),
    "list": np.ndarray.tolist,
    "strided": lambda x: np.repeat(x, 2, axis=-1)[..., ::2],
    "fortran": np.asfortranarray,
}


@dataclass
class Cell:
    metric: Metric
    task: str
    """binary, multiclass, multilabel, queries or regression."""
    rows: int
    width: int
    dtype: str
    labels: str
    values: str
    container: str
    weighted: bool
    interface: str
    seed: int
    options: dict = field(default_factory=dict)
    form: str = ""
    """How a training loop would hold the predictions, if not as the metric's plainest input."""

    @classmethod
    def draw(cls, seed):
        rng = np.random.default_rng(seed)

        def choose(*items):
            return items[rng.integers(len(items))]

        metric = choose(*DECLARED.values())
        tasks = ["binary", "multiclass"] + ["multilabel"] * (not metric.name.startswith(ONE_LABEL))
        if "query" in metric.per_row and "average" not in metric.keywords:
            tasks = ["queries"]
        elif metric.needs == "values":
            tasks = ["regression"]
        elif (
            metric.needs != "labels" and (metric.higher_is_better is None or metric.name == "net_benefit")
        ) or "likelihood_ratio" in metric.name:
            tasks = ["binary"]
        task = "multiclass" if metric.name.startswith("top_k") else choose(*tasks)
        small_table = metric.name.startswith(("confusion", "cost_sens", "classification"))
        widths = {
            "binary": [1],
            "multilabel": [5, 300],
            "queries": [20, 100, 1000],
            "regression": [1] if "event" in metric.per_row else [1, 1, 1, 8],
            "multiclass": [3, 10, 1000] + [50_000] * (not small_table),
        }
        width, container = choose(*widths[task]), choose(*CONTAINERS, "numpy", "torch")
        interface = "function"
        if metric.is_scalar:
            interface = choose(
                "function", "function", "function", "Accumulator", "bootstrap", "evaluate", "cross_validate"
            )
        labels = (
            "bool"
            if task != "multiclass" and rng.random() < 0.2
            else choose("int64", "int64", "int32", "float32", "str")
        )
        labels = "int64" if labels == "str" and task in ("multilabel", "queries") else labels

        form = choose("", "", FORMS.get((metric.needs, task == "multiclass"), ""))
        form = "" if task == "queries" or metric.name == "hinge_loss" else form
        has_scores = task == "multiclass" and (metric.needs != "labels" or form == "class scores")
        per_row = 1 if task == "multiclass" and not has_scores else width
        slow = 20 if container == "list" or labels == "str" or interface not in ("function", "Accumulator") else 1
        rows = min(choose(*SIZES), MAX_ELEMENTS // (per_row * slow))
        if has_scores:
            width = min(width, max(3, rows // 4))
        options = {name: value for name, value in REQUIRED.items() if name in metric.keywords}
        if task == "queries" and "k" in metric.keywords:
            options["k"] = 10
        if metric.name == "net_benefit":
            options["threshold"] = 0.2
        if "cost" in metric.keywords:
            options["cost"] = COST if width == 1 else 1 - np.eye(width)
        if task not in ("binary", "regression") and "average" in metric.keywords:
            options["average"] = choose("macro", "macro", "weighted", "micro")
        if task == "multilabel" and metric.needs == "probabilities":
            options["multilabel"] = True
        if labels == "str" and task == "binary" and options.get("average", "binary") == "binary":
            has_positive = metric.needs != "labels" or "average" in metric.keywords or "likelihood" in metric.name
            options |= {"pos_label": "class 00001"} if has_positive else {}
        options |= {"threshold": {"threshold": 0.5}, "logits": {"from_logits": True}}.get(form, {})
        if form == "threshold" and seed % 2:
            options["from_logits"] = True
        if form == "threshold" and labels == "str":
            options["pos_label"] = "class 00001"
        if task in ("binary", "multiclass") and labels.startswith("int") and rng.random() < 0.2:
            options["ignore_index"] = -100
        dtype, values = (
            choose("float16", "float32", "float32", "float64"),
            choose("plain", "plain", "ties", "presorted", "outlier", "rare"),
        )
        return cls(
            metric,
            task,
            rows,
            width,
            dtype,
            labels,
            values,
            container,
            rng.random() < 0.25,
            interface,
            seed,
            options,
            form,
        )

    @property
    def key(self):
        """What a call through a stream or a resampling interface passes for each row: "by", "groups" or nothing."""
        if self.interface in ("function", "cross_validate") or self.task == "queries":
            return ""
        key = ("groups", "by", "")[self.seed % 3]
        return (
            ""
            if (self.interface, key) == ("bootstrap", "by") or (self.interface == "Accumulator" and self.seed % 2)
            else key
        )

    def keys(self):
        return {"by": {"by": np.arange(self.rows) % 4}, "groups": {"groups": np.arange(self.rows) // 5}, "": {}}[
            self.key
        ]

    @property
    def function(self):
        return getattr(xe, self.metric.name)

    @property
    def predicts_labels(self):
        return self.metric.needs == "labels" and not self.form

    def arrays(self):
        """Truth, predictions and weights, as NumPy arrays."""
        rng, n, k = np.random.default_rng(self.seed), self.rows, self.width
        shape = (n, k) if k > 1 else (n,)
        if self.task == "multiclass":
            y = rng.permutation(np.arange(n) % k) if self.values != "rare" else np.minimum(rng.zipf(1.5, n), k) - 1
            y[: min(n, k)] = np.arange(min(n, k))
            p = np.where(rng.random(n) < 0.7, y, rng.permutation(y))
            if not self.predicts_labels:
                z = rng.standard_normal(shape, "float32") + 2 * (p[:, None] == np.arange(k))
                z = z.round() if self.values == "ties" else z
                p = (z if self.form else softmax(z, axis=1)).astype(self.dtype)
        elif self.task == "regression":
            y = rng.normal(10, 2, shape)
            y, p = (self._shaped(x).astype(self.dtype) for x in (y, y + rng.normal(size=shape)))
            if any(word in self.metric.name for word in ("deviance", "tweedie", "log_error")):
                y, p = (np.maximum(x, 0.125) for x in (y, p))
        else:
            y = rng.random(shape) < (0.01 if self.values == "rare" else 0.4)
            y[0], y[1] = False, True
            p = rng.normal(size=shape) + 1.5 * y - 1
            p = p if "from_logits" in self.options else expit(p)
            p = p > 0.5 if self.predicts_labels else self._shaped(p).astype(self.dtype)
        if self.metric.name == "pass_at_k":
            p = y
        if self.metric.name.startswith("calibration_") and "from_logits" not in self.options:
            p = p.clip(2**-10, 1 - 2**-10)
        if self.values == "presorted" and p.ndim == 1:
            y, p = y[np.argsort(p)], np.sort(p)
        if self.task != "regression":
            y, p = self.labelled(y), self.labelled(p) if self.predicts_labels else p
        if "ignore_index" in self.options:
            y[min(n, 2 * k) :][::5] = self.options["ignore_index"]
        return y, p, rng.random(n) + 0.5 if self.weighted else None

    def _shaped(self, x):
        if self.values == "outlier":
            x = 0.5 + 1e-6 * x
            x.flat[7] = 1e-30 if self.task != "regression" else 100
        return x.round(2) if self.values == "ties" else x

    def labelled(self, x):
        if self.labels != "str":
            return x.astype(self.labels)
        return np.array([f"class {i:05}" for i in range(max(2, self.width))])[x.astype(int)]

    def __str__(self):
        values = (
            self.labels
            if self.predicts_labels
            else self.dtype
            if self.task == "regression"
            else f"{self.labels}/{self.dtype}"
        )
        notes = [
            self.task,
            f"{self.rows:,} x {self.width}",
            values,
            self.values,
            self.container,
            self.form + " on logits" * (self.form == "threshold" and "from_logits" in self.options),
            "padded" * ("ignore_index" in self.options),
            self.options.get("average"),
            self.key and f"{self.key}=",
        ]
        return f"{self.interface}({self.metric.name}): " + ", ".join(filter(None, [*notes, "weights" * self.weighted]))
