"""Makes the reference show each function as its callers see it: decorators add to its signature and its docstring."""

import inspect
import re
from importlib import import_module
from typing import Any

import griffe

EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)
HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
ENTRY = re.compile(r"^(\S.*)\n((?: {4}.*\n?)+)", re.MULTILINE)


class Reference(griffe.Extension):
    def on_object(self, *, obj: griffe.Object, **_: Any) -> None:
        live = _live(obj)
        if obj.docstring:
            obj.docstring.value = _as_markdown(inspect.getdoc(live) if callable(live) else obj.docstring.value)
        if isinstance(obj, griffe.Function):
            if hasattr(live, "__xpeval__"):
                _show_the_call(obj, live)
            _spell_out_options(obj)


def _live(obj: griffe.Object) -> Any:
    """The function or the class itself, if it is public."""
    if not (obj.is_function or obj.is_class) or obj.name.startswith("_") or "._" in obj.module.path:
        return None
    live = import_module(obj.module.path)
    for name in obj.path.removeprefix(obj.module.path + ".").split("."):
        live = getattr(live, name, None)
    return live


def _as_markdown(docstring: str) -> str:
    text, *parts = HEADING.split(docstring)
    for heading, body in zip(parts[::2], parts[1::2], strict=True):
        if heading != "Examples":
            body = ENTRY.sub(lambda entry: f"- `{entry[1]}`  \n  {' '.join(entry[2].split())}\n", body)
        text += f"**{heading}**\n\n{body}"
    return EXAMPLE.sub(r"```pycon\n\g<0>\n```", text)  # Markdown would read the prompts as quotations


def _show_the_call(function: griffe.Function, live: Any) -> None:
    """A metric's source declares only its options, or only its formula."""
    function.parameters, function.returns = griffe.Parameters(), "Array" if live.__xpeval__.is_scalar else "Any"
    for name, own in inspect.signature(live).parameters.items():
        kind = griffe.ParameterKind["keyword_only" if own.kind is own.KEYWORD_ONLY else "positional_or_keyword"]
        default = None if own.default is own.empty else repr(own.default)
        function.parameters.add(griffe.Parameter(name, annotation=_annotation(own), kind=kind, default=default))


def _annotation(parameter: inspect.Parameter) -> str:
    text = (
        parameter.annotation
        if isinstance(parameter.annotation, str)
        else inspect.formatannotation(parameter.annotation)
    )
    return re.sub(r"\b(\w+\.)+", "", text)


def _spell_out_options(function: griffe.Function) -> None:
    """Griffe's own extension for `**options: Unpack[...]` leaves out inherited keys."""
    for parameter in list(function.parameters):
        if getattr(parameter.annotation, "canonical_path", None) == "typing.Unpack":
            options = function.modules_collection[parameter.annotation.slice.canonical_path]
            del function.parameters[parameter.name]
            for name, key in options.attributes.items():
                kind = griffe.ParameterKind.keyword_only
                function.parameters.add(griffe.Parameter(name, annotation=key.annotation, kind=kind, default="..."))
