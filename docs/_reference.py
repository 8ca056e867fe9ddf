"""Makes the reference show each function as its callers see it."""

import re
from typing import Any

import griffe

EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)
RETURNS = {"metric": "Array", "table": "Any"}


class Reference(griffe.Extension):
    def on_object(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:  # Markdown would read the prompts as quotations, and brackets as links
            obj.docstring.value = EXAMPLE.sub(r"```pycon\n\g<0>\n```", obj.docstring.value)
        if isinstance(obj, griffe.Function):
            _show_the_result(obj)
            _spell_out_options(obj)


def _show_the_result(function: griffe.Function) -> None:
    """A metric's source returns a `Plan`, but its decorator carries that out."""
    for decorator in function.decorators:
        module, _, name = decorator.callable_path.rpartition(".")
        if module == "xpeval.metrics._declare":
            _, *named = (x for x in decorator.value.arguments if not isinstance(x, griffe.ExprKeyword))
            function.returns = named[0] if named else RETURNS[name]


def _spell_out_options(function: griffe.Function) -> None:
    """Griffe's own extension for `**options: Unpack[...]` leaves out inherited keys."""
    for parameter in list(function.parameters):
        if getattr(parameter.annotation, "canonical_path", None) == "typing.Unpack":
            options = function.modules_collection[parameter.annotation.slice.canonical_path]
            del function.parameters[parameter.name]
            for name, key in options.attributes.items():
                kind = griffe.ParameterKind.keyword_only
                function.parameters.add(griffe.Parameter(name, annotation=key.annotation, kind=kind, default="..."))
