"""Model evaluation and sensitivity analysis for NumPy, Torch and CuPy arrays."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._undefined import UndefinedMetricWarning as UndefinedMetricWarning

__version__ = "0.1.0"

if TYPE_CHECKING:
    from . import plot as plot
    from .metrics import *  # noqa: F403
    from .sensitivity import *  # noqa: F403
    from .significance import *  # noqa: F403
    from .streaming import *  # noqa: F403
    from .uncertainty import *  # noqa: F403
    from .validation import *  # noqa: F403
else:
    _PACKAGES = ("metrics", "uncertainty", "streaming", "significance", "sensitivity", "validation")

    def __getattr__(name: str) -> Any:
        """Each package's `__all__` is at the top level, and is imported when one of its names is first used."""
        packages = (import_module(f".{package}", __name__) for package in _PACKAGES)
        if name == "__all__":
            return sorted(["UndefinedMetricWarning", *(name for package in packages for name in package.__all__)])
        if name in (*_PACKAGES, "plot"):
            return import_module(f".{name}", __name__)
        for package in () if name.startswith("_") else packages:
            if name in package.__all__:
                globals()[name] = getattr(package, name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__getattr__("__all__"), "__version__", "plot"]
