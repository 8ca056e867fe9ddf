"""Each module here lists its benchmarks in `JOBS`."""

from importlib import import_module
from pkgutil import iter_modules


def all_jobs():
    return [
        job
        for module in iter_modules(__path__)
        for job in getattr(import_module(f"{__name__}.{module.name}"), "JOBS", [])
    ]
