"""The ways that peers offer to make a cell's call. Each starts from the same container as xpeval does."""

from functools import partial
from importlib import import_module

import numpy as np
import torch
from scipy.special import expit, softmax

from benchmarks.jobs.catalogue import ENTRIES
from benchmarks.jobs.queries import PLAIN_PEERS

TORCHMETRICS = {
    "accuracy_score": "accuracy",
    "precision_score": "precision",
    "recall_score": "recall",
    "specificity_score": "specificity",
    "jaccard_score": "jaccard_index",
    "cohen_kappa_score": "cohen_kappa",
    "roc_auc_score": "auroc",
    "roc_curve": "roc",
    "average_precision_score": "average_precision",
    "expected_calibration_error": "calibration_error",
    "explained_variance_score": "explained_variance",
    "mean_tweedie_deviance": "tweedie_deviance_score",
    "weighted_absolute_percentage_error": "weighted_mean_absolute_percentage_error",
}
TORCHEVAL = TORCHMETRICS | {"average_precision_score": "auprc"}
SKLEARN = {"threshold_sweep": "confusion_matrix_at_thresholds"}
SCORS = {"roc_auc_score": "roc_auc", "average_precision_score": "average_precision"}
RAPIDSTATS = SCORS | {"brier_score_loss": "brier_loss", "r2_score": "r2", "ks_statistic": "max_ks"}
REFERENCES = {"scikit-learn", "SciPy", "SALib"}
"""The peers whose value is the right one, given float64."""
RAPIDSTATS_RATES = {"f1_score": "fbeta", "precision_score": "precision", "recall_score": "tpr", "accuracy_score": "acc"}


def tensor(x):
    return x if isinstance(x, torch.Tensor) else torch.as_tensor(np.asarray(x))


def _torch_options(cell, library):
    options = {name: value for name, value in cell.options.items() if name in ("average", "beta", "power")}
    if cell.task == "multiclass":
        options["num_classes"] = cell.width
    elif cell.task == "multilabel":
        options["num_labels"] = cell.width
    if cell.metric.name == "accuracy_score" and cell.task == "multiclass":
        options["average"] = "micro"
    if library == "torchmetrics" and "ignore_index" in cell.options:
        options["ignore_index"] = cell.options["ignore_index"]
    return options | ({"validate_args": False} if library == "torchmetrics" and cell.task != "regression" else {})


def _torch_name(cell, names):
    return ("" if cell.task == "regression" else f"{cell.task}_") + names.get(cell.metric.name, cell.metric.name)


def _pair(cell, y, p):
    y, p = tensor(y), tensor(p)
    return (p, y) if cell.task == "regression" else (p.long() if cell.predicts_labels else p, y.long())


def _plainest(cell, call):
    """For a peer without our options: the steps that a user would write first."""

    def prepared(y, p, w):
        y, p = np.asarray(y), np.asarray(p)
        if "ignore_index" in cell.options:
            kept = y != cell.options["ignore_index"]
            y, p, w = y[kept], p[kept], w if w is None else np.asarray(w)[kept]
        if cell.form == "logits" and cell.task == "multiclass":
            p = p if cell.metric.name.startswith("top_k") else softmax(p.astype(np.promote_types(p.dtype, "f4")), 1)
        elif cell.form == "logits" and cell.metric.needs == "probabilities":
            p = expit(p)
        elif cell.form in ("class scores", "threshold"):
            p = p.argmax(1) if cell.form == "class scores" else p >= (0 if "from_logits" in cell.options else 0.5)
            p = cell.labelled(p) if cell.labels == "str" else p
        return call(y, p, w)

    return prepared if cell.form or "ignore_index" in cell.options else call


def _cross_entropy(cell, y, p, w):
    losses = torch.nn.functional
    if cell.task == "multiclass":
        return losses.cross_entropy(tensor(p), tensor(y).long())
    return losses.binary_cross_entropy_with_logits(p := tensor(p), tensor(y).to(p.dtype))


def _native(cell):
    """The peers that take the call's tensors and options as they are."""
    return {"torchmetrics"} | ({"torcheval"} if cell.form != "logits" and "ignore_index" not in cell.options else {*()})


def on_tensors(cell):
    """Those of `functions` that would run on a GPU."""
    return {name: call for name, call in functions(cell).items() if name in {"Torch", *_native(cell)}}


def functions(cell):
    """By name, calls `(y, p, w)`. One that fails on this data, or gives another value, does not count."""
    found, native = _functions(cell), _native(cell)
    found = {name: call if name in native else _plainest(cell, call) for name, call in found.items()}
    if cell.metric.name == "log_loss" and cell.form and not cell.weighted:
        found["Torch"] = partial(_cross_entropy, cell)
    return found


def oracles(cell):
    """As `functions`, for the references alone, on float64 copies of the same values."""

    def widened(call, *arrays):
        arrays = (x if x is None else np.asarray(x) for x in arrays)
        return call(*(x if x is None or x.dtype.kind != "f" else x.astype(float) for x in arrays))

    def by_our_rules(call, y, p, w):
        if cell.metric.name == "top_k_accuracy_score":  # the lower column wins a tie, and in scikit-learn the higher
            p = -np.argsort(np.argsort(-p, kind="stable"))
        if cell.metric.name == "calibration_slope":  # if a cut separates the classes, the solver stops somewhere
            events, others = p[y == np.unique(y)[-1]], p[y != np.unique(y)[-1]]
            if events.min() >= others.max() or others.min() >= events.max():
                return np.nan
        return call(y, p, w)

    found = {name: partial(by_our_rules, call) for name, call in _functions(cell).items() if name in REFERENCES}
    return {name: partial(widened, _plainest(cell, call)) for name, call in found.items()}


def _functions(cell):
    name, found = cell.metric.name, {}
    for module in ("sklearn.metrics", "sklearn.calibration"):
        if function := getattr(import_module(module), SKLEARN.get(name, name), None):
            options = {k: x for k, x in cell.options.items() if k not in ("threshold", "from_logits", "ignore_index")}
            options |= {"multi_class": "ovr"} if name == "roc_auc_score" else {}
            options = {
                k: x for k, x in options.items() if not (k == "pos_label" and name in ("roc_auc_score", "log_loss"))
            }
            found["scikit-learn"] = lambda y, p, w, f=partial(function, **options): f(
                y, p, **({} if w is None else {"sample_weight": w})
            )
    if cell.weighted:
        if name in SCORS and cell.task == "binary":
            found["scors"] = lambda y, p, w: getattr(import_module("scors"), SCORS[name])(
                np.asarray(y, "u1"), *(np.asarray(x, np.asarray(p).dtype) for x in (p, w))
            )
        return found

    for peer in PLAIN_PEERS.get(cell.function, ()):
        convert = tensor if peer.tensors else np.asarray
        found[peer.name] = lambda y, p, w, peer=peer, convert=convert: peer.run(
            peer.load(), *peer.prepare(convert(y), convert(p))
        )
    if not found and (cell.task == "binary" or (cell.task == "regression" and cell.width == 1)):
        for peer in (
            p for entry in ENTRIES if entry[0] == name for p in entry[3] if p.name in ("scikit-learn", "NumPy")
        ):
            found[peer.name] = lambda y, p, w, peer=peer: peer.run(peer.load(), y, p)
    libraries = {
        "torchmetrics": ("torchmetrics.functional" + ".classification" * (cell.task != "regression"), TORCHMETRICS)
    }
    libraries["torcheval"] = "torcheval.metrics.functional", TORCHEVAL
    for library, (module, names) in libraries.items():
        function = getattr(import_module(module), _torch_name(cell, names), None)
        if function and not (library == "torchmetrics" and cell.width > 5000):  # it would make a table of all pairs
            found[library] = lambda y, p, w, f=partial(function, **_torch_options(cell, library)): f(*_pair(cell, y, p))
    if cell.width == 1:
        metrics = import_module("rapidstats.metrics")
        if name in SCORS:
            found["scors"] = lambda y, p, w: getattr(import_module("scors"), SCORS[name])(
                np.asarray(y, "u1"), np.asarray(p)
            )
        if name in RAPIDSTATS_RATES:
            found["rapidstats"] = lambda y, p, w: getattr(metrics.confusion_matrix(y, p), RAPIDSTATS_RATES[name])
        elif name != "confusion_matrix" and hasattr(metrics, RAPIDSTATS.get(name, name)):
            found["rapidstats"] = lambda y, p, w: getattr(metrics, RAPIDSTATS.get(name, name))(y, p)
    return found


def accumulators(cell):
    """By name, calls that take a list of batches."""
    found = {}
    for library, module, names in (
        (
            "torchmetrics",
            "torchmetrics." + ("regression" if cell.task == "regression" else "classification"),
            TORCHMETRICS,
        ),
        ("torcheval", "torcheval.metrics", TORCHEVAL),
    ):
        classes = {key.lower(): value for key, value in vars(import_module(module)).items()}
        kind = classes.get(_torch_name(cell, names).replace("_", ""))
        if kind and not cell.weighted and not (library == "torchmetrics" and cell.width > 5000):

            def run(batches, make=partial(kind, **_torch_options(cell, library))):
                metric = make()
                for y, p, _ in batches:
                    metric.update(*_pair(cell, y, p))
                return metric.compute()

            found[library] = run
    return ({} if cell.key == "by" else found) | of_batches(cell, functions(cell))  # no peer streams subgroups


def of_batches(cell, calls):
    """Calls on all the rows, as calls that take a list of batches."""
    if cell.key == "by":
        return {name: partial(_by_subgroup, call, cell.keys()["by"]) for name, call in calls.items()}
    return {"scikit-learn": lambda batches: calls["scikit-learn"](*_joined(batches))} if "scikit-learn" in calls else {}


def _joined(batches):
    return [
        x[0] if x[0] is None else np.concatenate([np.array(part) for part in x]) for x in zip(*batches, strict=True)
    ]


def _by_subgroup(call, by, batches):
    arrays = _joined(batches)
    return [call(*(x if x is None else x[by == key] for x in arrays)) for key in np.unique(by)]


def bootstrap(cell, resamples):
    """rapidstats' bootstrap, if it has this metric."""
    name = (
        "confusion_matrix"
        if cell.metric.name in RAPIDSTATS_RATES
        else RAPIDSTATS.get(cell.metric.name, cell.metric.name)
    )
    method = getattr(import_module("rapidstats").Bootstrap(resamples, method="percentile"), name, None)
    return method if cell.width == 1 and not cell.weighted else None
