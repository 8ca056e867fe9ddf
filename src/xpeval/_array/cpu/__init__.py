"""Forms of the primitives for NumPy arrays. The modules here load Numba, and those in `uncompiled` do not."""
