"""Significance tests."""

__all__: list[str] = []
