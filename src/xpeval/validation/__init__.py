"""Splitting data, and estimating how well a model generalises."""

__all__: list[str] = []
