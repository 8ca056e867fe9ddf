"""Tuned CPU variants of the primitives. Importing any module here loads Numba."""
