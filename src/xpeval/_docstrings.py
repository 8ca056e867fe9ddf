"""Completes docstrings, so that the text of a parameter that many functions take is written once."""

import inspect
import re
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

SHARED = """
y_true : array of shape (n, ...)
    The true labels or values.
y_pred : array
    The predictions: of the truth's shape, or class scores with one more axis.
y_score : array
    Scores that rank the positive class high: of the truth's shape, or with one more axis for the classes.
y_proba : array
    Probabilities of the positive class, of the truth's shape, or of every class, with one more axis.
y_prob : array
    Probabilities of the positive class, of the truth's shape, or of every class, with one more axis.
sample_weight : array, optional
    A weight of 0 or more for each index of axis 0, or for each element. A weight of 0 removes its row.
pos_label : label, optional
    The positive class. It is 1 for labels 0/1, -1/1 and booleans.
labels : sequence of labels, optional
    The label of each score column, and the classes that a table or an average covers, in order. With C score
    columns, a shorter list of whole numbers under C only chooses classes. For multilabel data, the columns to use.
threshold : float, optional
    A binary or multilabel score is positive when it is at least this.
from_logits : bool, optional
    True applies the sigmoid or the softmax, and thresholds are then probabilities. False takes columns of scores as
    they are, even if their rows do not sum to 1.
ignore_index : label, optional
    Elements with this true label, such as padding, are removed.
class_axis : int, optional
    The axis that holds the classes or labels, where the shapes do not show it.
multilabel : bool, optional
    For a truth of the predictions' shape: True if each column is a label, False to score element by element.
one_hot : bool, optional
    True if the truth has a class axis, like the scores. It is then scored as its class indices would be.
zero_division : {"warn", 0, 1, nan}
    The value of 0/0. "warn" gives 0 with a warning, and NaN is left out of averages.
multioutput : {"uniform_average", "raw_values"} or array of shape (outputs,)
    How to average over the columns of a 2-D truth. "raw_values" gives a value for each.
random_state : int or numpy.random.Generator, optional
    The source of randomness. One seed always gives the same result.
confidence_level : float
    The share of data sets on which the interval should hold the true value.
progress : bool, optional
    Whether to show a progress bar. By default, long runs show one on a terminal or in a notebook.
ax : matplotlib.axes.Axes, optional
    Where to draw. The default is a new figure.
"""

_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)


@cache
def _entries(block: str) -> dict[str, str]:
    """Each parameter's heading and text, by its name."""
    found = re.finditer(r"^\**(\w+).*(?:\n+ +.*)*", block, re.MULTILINE)
    return {match[1]: match[0] for match in found}


def completed(docstring: str | None, signature: inspect.Signature, *shared: str, returns: str = "") -> str:
    """With an entry for each parameter, in order: its own, or else one from the `shared` blocks or from `SHARED`."""
    text, prompt, example = inspect.cleandoc(docstring or "").partition(">>> ")
    summary, *parts = _HEADING.split(text)
    own = dict(zip(parts[::2], parts[1::2], strict=True))
    known: dict[str, str] = {}
    for block in (SHARED, *shared, own.pop("Parameters", "")):
        known |= _entries(block)
    sections = {
        "Parameters": "\n".join(known[name] for name in signature.parameters if name in known),
        "Returns": returns,
        **own,
    }
    sections["Examples"] = sections.pop("Examples", "") + prompt + example
    written = [f"{name}\n{'-' * len(name)}\n{body.strip()}" for name, body in sections.items() if body.strip()]
    return "\n\n".join([summary.strip(), *written])


def documented(*shared: str) -> Callable[[F], F]:
    """Decorates a function or a class. `shared` are blocks like `SHARED`, of a package's own common parameters."""

    def complete(function: F) -> F:
        function.__doc__ = completed(function.__doc__, inspect.signature(function), *shared)
        return function

    return complete
