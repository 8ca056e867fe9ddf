"""Metrics as arguments: by function, by `functools.partial` or by name."""

import inspect
import re
from collections.abc import Callable, Container, Iterable, Mapping
from difflib import get_close_matches
from functools import lru_cache, partial
from typing import Any, NamedTuple, TypeAlias

from ._declare import DECLARED, Metric, declaration_of, nearest

MetricLike: TypeAlias = str | Callable[..., Any]
MetricsLike: TypeAlias = MetricLike | Iterable[MetricLike] | Mapping[str, MetricLike]

_SUFFIXES = {
    **dict.fromkeys(("binary", "micro", "macro", "weighted", "samples"), "average"),
    **dict.fromkeys(("ovr", "ovo"), "multi_class"),
}

_SHORT_NAMES = {
    "accuracy": "acc",
    "average_precision": "ap auprc pr_auc",
    "brier_score_loss": "brier brier_score",
    "cohen_kappa": "kappa",
    "concordance_index": "c_index",
    "expected_calibration_error": "ece",
    "false_positive_rate": "fpr",
    "hamming_loss": "hamming",
    "hinge_loss": "hinge",
    "jaccard": "iou",
    "jaccard_macro": "miou",
    "kendall_tau": "kendall",
    "ks_statistic": "ks",
    "log_loss": "cross_entropy logloss nll",
    "matthews_corrcoef": "mcc",
    "mean_absolute_error": "mae",
    "mean_absolute_percentage_error": "mape",
    "mean_gamma_deviance": "gamma_deviance",
    "mean_pinball_loss": "pinball pinball_loss quantile_loss",
    "mean_poisson_deviance": "poisson_deviance",
    "mean_reciprocal_rank": "mrr",
    "mean_squared_error": "mse",
    "mean_squared_log_error": "msle",
    "mean_tweedie_deviance": "tweedie_deviance",
    "median_absolute_error": "medae",
    "negative_predictive_value": "npv",
    "pearson_corrcoef": "pearson",
    "perplexity": "ppl",
    "precision": "ppv",
    "recall": "sensitivity tpr",
    "roc_auc": "auc auroc",
    "root_mean_squared_error": "rmse",
    "root_mean_squared_log_error": "rmsle",
    "spearman_corrcoef": "spearman",
    "specificity": "tnr",
    "symmetric_mean_absolute_percentage_error": "smape",
    "weighted_absolute_percentage_error": "wape wmape",
}
_FULL_NAMES = {short: name for name, shorts in _SHORT_NAMES.items() for short in shorts.split()}
_AT_K = {"accuracy": "top_k_accuracy", "hits": "hit_rate", "map": "average_precision"}
_AT_K |= {name: f"{name}_at_k" for name in ("precision", "recall", "pass")}


class Named(NamedTuple):
    name: str
    metric: Metric | None
    """None for a callable of the user's own."""
    options: dict[str, Any]
    """What the name or the partial fixed. These win over shared options."""
    function: Callable[..., Any]

    def takes(self, option: str) -> bool:
        if self.metric is not None:
            return option in self.metric.keywords and option not in self.metric.arguments
        try:
            inspect.signature(self.function).bind_partial(None, None, **{option: None})
        except (TypeError, ValueError):  # the latter from a compiled function without a signature
            return False
        return True


def short_name(metric: Metric) -> str:
    return metric.name.removesuffix("_score")


def public_form(named: Named) -> MetricLike:
    """For a pickle: the name of one of xpeval's own metrics, or else the function."""
    return named.function.__name__ if named.metric is not None and named.function in DECLARED else named.function


def resolve(metric: MetricLike, argument: str = "metric") -> Named:
    if isinstance(metric, str):
        return _by_name(metric, argument)
    if not callable(metric):
        raise TypeError(f"{argument}={metric!r} is not a metric. Pass a name such as 'roc_auc', or a function.")
    function, options = metric, {}
    if isinstance(metric, partial) and not metric.args:
        function, options = metric.func, dict(metric.keywords)
    declared = declaration_of(function)
    name = getattr(function, "__name__", type(function).__name__) if declared is None else short_name(declared)
    return Named(name, declared, options, function)


def resolve_many(metrics: MetricsLike, shared_options: Mapping[str, Any]) -> dict[str, Named]:
    """One metric, a list or a dict, by display name, each with those of the shared options that it takes."""
    if isinstance(metrics, Mapping):
        if others := [name for name in metrics if not isinstance(name, str)]:
            raise TypeError(f"metrics has the key {others[0]!r}. Pass a dict from display names, as text, to metrics.")
        resolved = [resolve(metric, "metrics")._replace(name=name) for name, metric in metrics.items()]
    elif isinstance(metrics, Iterable) and not isinstance(metrics, str) and not callable(metrics):
        resolved = [resolve(metric, "metrics") for metric in metrics]
    else:
        resolved = [resolve(metrics, "metrics")]
    if not resolved:
        raise ValueError("metrics is empty. Pass at least one, such as ['accuracy'].")

    by_name: dict[str, Named] = {}
    # A `k` that counts classes must not turn average precision into a metric by query.
    ranks_classes = any(named.takes("k") and not named.takes("query") for named in resolved)
    for named in resolved:
        if named.name in by_name:
            raise ValueError(f"metrics names {named.name!r} twice. Pass a dict that gives each metric its own name.")
        taken = {option: value for option, value in shared_options.items() if named.takes(option)}
        if ranks_classes and named.takes("average") and named.takes("query"):
            taken.pop("k", None)
        by_name[named.name] = named._replace(options=taken | named.options)
    for option in shared_options:
        if not any(named.takes(option) for named in resolved):
            known = {keyword for named in resolved if named.metric for keyword in named.metric.keywords}
            advice = nearest(option, known) or "Check its spelling, or leave it out."
            raise TypeError(f"No metric here takes the option {option!r}: they are {', '.join(by_name)}. {advice}")
    if (padding := shared_options.get("ignore_index")) is not None:
        for named in resolved:
            if named.metric is not None and not named.takes("ignore_index"):
                raise TypeError(
                    f"{named.name} takes no ignore_index, so it would score the padding. Pass sample_weight=y_true != "
                    f"{padding!r}, and give ignore_index to each of the other metrics through functools.partial."
                )
    return by_name


@lru_cache(1)
def _names_of(*functions: Callable[..., Any]) -> dict[str, Callable[..., Any]]:
    return {key: f for f in functions for key in (short_name(DECLARED[f]), DECLARED[f].name)}


def _by_name(name: str, argument: str) -> Named:
    known = _names_of(*DECLARED)
    base, options = _parse(name if name in known else name.lower(), known)
    if base not in known:
        raise ValueError(f"{argument}={name!r} is not a known metric. {_suggestion(base, known)}")
    declared = DECLARED[known[base]]
    if not options.keys() <= declared.keywords:
        raise ValueError(f"{argument}={name!r} has a suffix that {declared.name} does not take. Pass {base!r}.")
    return Named(name, declared, options, known[base])


def _parse(name: str, known: Container[str]) -> tuple[str, dict[str, Any]]:
    """The name of the metric itself, and the options that the rest of `name` sets."""
    if name in known:
        return name, {}
    if name in _FULL_NAMES:
        return _parse(_FULL_NAMES[name], known)
    if cut := re.fullmatch(r"(\w+)@(\d+)", name):
        base, options = _parse(cut[1], known)
        return _AT_K.get(base, base), options | {"k": int(cut[2])}
    if top := re.fullmatch(r"top_?(\d+)(_accuracy)?", name):
        return "top_k_accuracy", {"k": int(top[1])}
    if re.fullmatch(r"f\d+(\.\d+)?", name):
        return "fbeta", {"beta": float(name[1:])}
    rest, _, suffix = name.rpartition("_")
    if rest and suffix in _SUFFIXES:
        base, options = _parse(rest, known)
        return base, options | {_SUFFIXES[suffix]: suffix}
    return name, {}


def _suggestion(name: str, known: Container[str]) -> str:
    if name == "map":
        return (
            "It could be the mean over classes or over queries. Pass 'ap' for classes, or for flat rows with query=. "
            "For a query in each row, pass 'ap@10', or partial(average_precision_score, empty_queries='zero')."
        )
    if name.startswith("neg_") and _parse(name[4:], known)[0] in known:
        return f"Pass {name[4:]!r}: each metric knows which way is better."
    first, _, rest = name.partition("_")
    if first in _SUFFIXES and rest and _parse(rest, known)[0] in known:
        return f"Did you mean '{rest}_{first}'?"
    names = sorted({short_name(m) for m in DECLARED.values() if m.is_scalar})
    close = [n for n in names if n.startswith(name)][:5] or get_close_matches(name, [*names, *_FULL_NAMES], cutoff=0.7)
    close = close or get_close_matches(name, names)
    return f"Did you mean {' or '.join(map(repr, close))}?" if close else f"The names are {', '.join(names)}."
