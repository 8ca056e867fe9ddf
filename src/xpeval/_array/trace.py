"""Terms as expressions. A term is called with symbols in place of arrays, and kernels are generated from the record."""

import math
import struct
from collections.abc import Callable, Mapping
from functools import cache, lru_cache, partial
from hashlib import sha256
from itertools import product
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from .portable.elementary import FUNCTIONS

# The operations of an expression, with the standard's names. `to_float` turns a boolean into 0 or 1.
_OF_ONE_FLOAT = """abs acos acosh asin asinh atan atanh ceil cos cosh exp expm1 floor log log1p log2 log10 negative
    round sin sinh sqrt tan tanh trunc power_of_two exponent"""
_OF_TWO_FLOATS = """add atan2 copysign divide floor_divide hypot maximum minimum multiply nextafter pow remainder
    subtract"""
_TESTS = "equal greater greater_equal less less_equal not_equal signbit"
_LOGIC = "logical_and logical_not logical_or logical_xor"
_ARITHMETIC, _COMPARISONS, _LOGICAL = (set(s.split()) for s in (f"{_OF_ONE_FLOAT} {_OF_TWO_FLOATS}", _TESTS, _LOGIC))

_INFIX = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "logical_and": "&", "logical_or": "|"}
_INFIX |= {"logical_xor": "^", "equal": "==", "not_equal": "!=", "less": "<", "less_equal": "<="}
_INFIX |= {"greater": ">", "greater_equal": ">="}
OPERATORS = {name: f"{{0}} {sign} {{1}}" for name, sign in _INFIX.items()} | {"negative": "-{0}"}
"""The spellings that any language with Python's syntax shares."""

Spellings = Mapping[str, str | Callable[..., str]]


class Node(NamedTuple):
    operation: str
    operands: tuple[int, ...]
    """Places of earlier nodes. An input or a parameter has its number instead, and a constant its bits."""


class Expression:
    """Nodes in the order of their use. Inputs, parameters, constants and the last node, the result, are float64.

    `trace` gives the same object for the same content.
    """

    def __init__(self, nodes: tuple[Node, ...], n_inputs: int) -> None:
        self.nodes, self.n_inputs = nodes, n_inputs
        self.operations = frozenset(node.operation for node in nodes)
        self.key = sha256(repr((nodes, n_inputs)).encode()).hexdigest()[:24]
        """A hash of the content, which is the same in every process."""
        self._last_use = {at: i for i, (name, places) in enumerate(nodes) if name not in _LEAVES for at in places}

    def reads(self, number: int) -> bool:
        """Whether the result depends on this input."""
        return Node("input", (number,)) in self.nodes

    def source(self, spellings: Spellings, name: str = "term", copies: int = 1) -> str | None:
        """The code of `name(x0, x1, ..., parameters)`, or None if an operation has no spelling.

        A spelling is a format of the operands' names, or a function of them. That of a `"parameter"` gets its number,
        and that of a `"constant"` its value and its bits as a signed integer. With several `copies`, it takes that many
        sets of inputs, works on them in step, and returns a result for each.
        """
        spellings = {"input": "x{0}", "parameter": "parameters[{0}]", **OPERATORS, **spellings}
        if not self.operations <= spellings.keys():
            return None
        lines = [f"def {name}({''.join(f'x{i}, ' for i in range(copies * self.n_inputs))}parameters):"]
        for (i, (operation, operands)), copy in product(enumerate(self.nodes), range(copies)):
            words: list[Any] = list(operands) if operation in _LEAVES else [f"v{at * copies + copy}" for at in operands]
            if operation == "input":
                words[0] += copy * self.n_inputs
            elif operation == "constant":
                words.insert(0, _from_bits(operands[0]))
            spelling = spellings[operation]
            value = spelling.format(*words) if isinstance(spelling, str) else spelling(*words)
            lines.append(f"    v{i * copies + copy} = {value}")
        results = range((len(self.nodes) - 1) * copies, len(self.nodes) * copies)
        return "\n".join([*lines, f"    return {', '.join(f'v{i}' for i in results)}\n"])

    def evaluate(self, xp: Any, inputs: tuple[Any, ...], parameters: tuple[float, ...], number: Any) -> Any:
        """The expression as array code. `number` makes what `xp` takes for a float."""
        values: dict[int, Any] = {}
        for i, (operation, operands) in enumerate(self.nodes):
            if operation == "input":
                values[i] = inputs[operands[0]]
            elif operation in _LEAVES:
                values[i] = number(parameters[operands[0]] if operation == "parameter" else _from_bits(operands[0]))
            else:
                values[i] = getattr(xp, operation)(*(values[at] for at in operands))
                for at in operands:
                    if self._last_use[at] == i:
                        values.pop(at, None)
        return values[len(self.nodes) - 1]


_expression = cache(Expression)


class Traced(NamedTuple):
    expression: Expression
    parameters: tuple[float, ...]
    """The numbers that the term brought in this time. They are no part of the expression, or of its key."""


_LEAVES = ("input", "parameter", "constant")


def _from_bits(bits: int) -> float:
    return struct.unpack("d", struct.pack("q", bits))[0]


class _Symbol:
    """Stands for an array of floats or of booleans. Whatever needs its values, or its shape, raises."""

    __slots__ = ("dtype", "place", "xp")
    __array_ufunc__ = None
    device = None

    def __init__(self, xp: "_Recorder", place: int, dtype: type) -> None:
        self.xp, self.place, self.dtype = xp, place, dtype

    def __bool__(self, *_: Any, **__: Any) -> bool:
        raise TypeError("a symbol has no value")

    __array__ = __bool__

    def __array_namespace__(self, **_: Any) -> "_Recorder":
        return self.xp


def _add_operators() -> None:
    names = {"sub": "subtract", "mul": "multiply", "truediv": "divide", "floordiv": "floor_divide", "mod": "remainder"}
    names |= {"add": "add", "pow": "pow", "and": "bitwise_and", "or": "bitwise_or", "xor": "bitwise_xor"}
    for short, name in names.items():
        setattr(_Symbol, f"__r{short}__", lambda b, a, name=name: getattr(b.xp, name)(a, b))
    names |= {"eq": "equal", "ne": "not_equal", "lt": "less", "le": "less_equal", "gt": "greater", "abs": "abs"}
    names |= {"ge": "greater_equal", "neg": "negative", "pos": "positive", "invert": "bitwise_invert"}
    for short, name in names.items():
        setattr(_Symbol, f"__{short}__", lambda a, *b, name=name: getattr(a.xp, name)(a, *b))


_add_operators()


def _is_boolean(x: Any) -> bool:
    return x.dtype is bool if type(x) is _Symbol else isinstance(x, bool | np.bool)


def _bitwise(logical: str, xp: "_Recorder", *operands: Any) -> Any:
    if not all(map(_is_boolean, operands)):
        raise TypeError("floats have no bits")
    return xp.apply(logical, *operands)


def _clip(xp: "_Recorder", x: Any, min: Any = None, max: Any = None) -> Any:
    x = x if min is None else xp.maximum(x, min)
    return x if max is None else xp.minimum(x, max)


def _logaddexp(xp: "_Recorder", a: Any, b: Any) -> Any:
    a, b = xp.as_float(a), xp.as_float(b)
    return xp.where(a == b, a + math.log(2), xp.maximum(a, b) + xp.log1p(xp.exp(-abs(a - b))))


def _astype(xp: "_Recorder", x: Any, dtype: Any = None, **_: Any) -> Any:
    if dtype is None:
        return xp.as_boolean(x) if _is_boolean(x) else xp.as_float(x)
    return {float: xp.as_float, bool: xp.as_boolean}[dtype](x)


def _full_like(xp: "_Recorder", x: Any, fill_value: Any, dtype: Any = None, **_: Any) -> Any:
    return _astype(xp, fill_value, dtype or x.dtype)


# The rest of the standard's functions, in terms of the operations.
_DERIVED: dict[str, Callable[..., Any]] = {
    **{f"bitwise_{name}": partial(_bitwise, f"logical_{name}") for name in ("and", "or", "xor")},
    **dict.fromkeys(("conj", "positive", "real"), lambda xp, x: xp.as_float(x)),
    **dict.fromkeys(("imag", "zeros_like"), lambda xp, x, **options: _full_like(xp, x, 0.0, **options)),
    **dict.fromkeys(("asarray", "astype"), _astype),
    "bitwise_invert": partial(_bitwise, "logical_not"),
    "clip": _clip,
    "full_like": _full_like,
    "isfinite": lambda xp, x: xp.abs(x) < math.inf,
    "isinf": lambda xp, x: xp.abs(x) == math.inf,
    "isnan": lambda xp, x: xp.not_equal(x, x),
    "logaddexp": _logaddexp,
    "ones_like": lambda xp, x, **options: _full_like(xp, x, 1.0, **options),
    "reciprocal": lambda xp, x: xp.divide(1.0, x),
    "sign": lambda xp, x: xp.where(xp.greater(x, 0.0), 1.0, xp.where(xp.less(x, 0.0), -1.0, xp.abs(x))),
    "square": lambda xp, x: xp.multiply(x, x),
}
_OF_TWO_BOOLEANS = {"add": "logical_or", "maximum": "logical_or", "multiply": "logical_and", "minimum": "logical_and"}
_POWERS: dict[float, Callable[..., Any]] = {
    -1: _DERIVED["reciprocal"],
    0.5: lambda xp, x: xp.sqrt(x),
    1: lambda xp, x: x,
    2: _DERIVED["square"],
    3: lambda xp, x: x * x * x,
    4: lambda xp, x: xp.square(x * x),
}


class _Recorder:
    """The namespace that a term sees while it is traced."""

    __name__ = "trace"  # array-api-compat asks a namespace for it
    e, inf, nan, pi = math.e, math.inf, math.nan, math.pi
    float64, bool = float, bool

    def __init__(self, is_fixed: Any, exact: Any) -> None:
        self.nodes: dict[Node, int] = {}
        self.parameters: list[float] = []
        self._is_fixed, self._derived = is_fixed, _DERIVED | FUNCTIONS if exact else _DERIVED

    def __getattr__(self, name: str) -> Any:
        if name in self._derived:
            return partial(self._expand, self._derived[name])
        if name in _ARITHMETIC or name in _COMPARISONS or name in _LOGICAL:
            return partial(self.apply, name)
        raise AttributeError(f"xp.{name} is not an elementwise function of floats", name=name)

    def _expand(self, function: Callable[..., Any], *operands: Any, **options: Any) -> Any:
        """The numbers among the operands are the term's. Those that `function` brings never change."""

        def own(x: Any) -> Any:
            return self.as_float(x) if isinstance(x, int | float) and not _is_boolean(x) else x

        operands, options = tuple(map(own, operands)), {name: own(x) for name, x in options.items()}
        was_fixed, self._is_fixed = self._is_fixed, True
        result = function(self, *operands, **options)
        self._is_fixed = was_fixed
        return result

    def record(self, operation: str, operands: tuple[int, ...], dtype: type = float) -> _Symbol:
        return _Symbol(self, self.nodes.setdefault(Node(operation, operands), len(self.nodes)), dtype)

    def as_float(self, x: Any) -> _Symbol:
        if type(x) is _Symbol and x.xp is self:
            return x if x.dtype is float else self.record("to_float", (x.place,))
        if not isinstance(x, int | float | np.integer | np.floating | np.bool):
            raise TypeError("a term's constants must be numbers")
        if self._is_fixed:
            return self.record("constant", struct.unpack("q", struct.pack("d", x)))
        self.parameters.append(float(x))
        return self.record("parameter", (len(self.parameters) - 1,))

    def as_boolean(self, x: Any) -> _Symbol:
        return x if type(x) is _Symbol and x.dtype is bool else self._expand(lambda xp, x: xp.not_equal(x, 0.0), x)

    def apply(self, operation: str, *operands: Any) -> _Symbol:
        if operation == "pow" and type(operands[1]) is not _Symbol and operands[1] in _POWERS:
            return self._expand(_POWERS[operands[1]], self.as_float(operands[0]))
        if operation in _OF_TWO_BOOLEANS and all(map(_is_boolean, operands)):  # as in NumPy
            operation = _OF_TWO_BOOLEANS[operation]
        cast = self.as_boolean if operation in _LOGICAL else self.as_float
        places = tuple([cast(x).place for x in operands])
        return self.record(operation, places, float if operation in _ARITHMETIC else bool)

    def where(self, condition: Any, if_true: Any, if_false: Any) -> _Symbol:
        cast = self.as_boolean if _is_boolean(if_true) and _is_boolean(if_false) else self.as_float
        operands = self.as_boolean(condition), cast(if_true), cast(if_false)
        return self.record("where", tuple([x.place for x in operands]), operands[1].dtype)

    def finish(self, result: Any, n_inputs: int) -> Traced:
        """The nodes that the result needs."""
        needed, nodes = {self.as_float(result).place}, list(self.nodes)
        for i in reversed(range(len(nodes))):
            if i in needed and nodes[i].operation not in _LEAVES:
                needed.update(nodes[i].operands)
        place = {old: new for new, old in enumerate(sorted(needed))}
        kept = [
            node if node.operation in _LEAVES else Node(node.operation, tuple([place[at] for at in node.operands]))
            for node in map(nodes.__getitem__, place)
        ]
        return Traced(_expression(tuple(kept), n_inputs), tuple(self.parameters))


def is_fixed(term: object) -> bool:
    """Whether `term` is a plain function of this package, and so the same at every call."""
    return type(term) is FunctionType and term.__closure__ is None and f"{term.__module__}".startswith("xpeval.")


def trace(term: Callable[..., Any], *arguments: Any, exact: bool = False) -> Traced | None:
    """`term(xp, *arguments)` as an expression, or None if it is not one, as when it branches on a value.

    Each of `arguments` is `float` for one input, or the class of a named tuple for an input for each field.
    `exact` writes out `exp`, `log` and `log1p` as in `portable.elementary`.

    The numbers of a term that is not fixed become parameters, so a new value needs no new kernel. It is called again
    each time, so that it never runs stale, unless it binds a fixed one to nothing but floats and other such terms.
    """
    if (identity := _identity(term)) is None:
        return _trace(term, arguments, exact)
    if not (known := _known(identity, arguments, exact)):
        known.append(_trace(term, arguments, exact))
    return known[0]


def _identity(x: Any) -> object:
    """All that such a term depends on, or None for any other. It binds as a `partial` does, by keyword."""
    if type(x) is float:
        return x.hex()
    if is_fixed(x):
        return x
    if not is_fixed(getattr(x, "func", None)) or getattr(x, "args", None):
        return None
    bound = {name: _identity(value) for name, value in x.keywords.items()}
    return None if None in bound.values() else (x.func, *bound.items())


@lru_cache(1024)
def _known(*_: object) -> list[Traced | None]:
    return []


def _trace(term: Callable[..., Any], arguments: tuple[Any, ...], exact: bool) -> Traced | None:
    xp, symbols, n_inputs = _Recorder(is_fixed(term), exact), [], 0
    for kind in arguments:
        own = [xp.record("input", (n_inputs + i,)) for i in range(1 if kind is float else len(kind._fields))]
        symbols.append(own[0] if kind is float else kind(*own))
        n_inputs += len(own)
    try:
        return xp.finish(term(xp, *symbols), n_inputs)
    except Exception:  # as array code it either works, or raises an error that makes sense to its author
        return None
