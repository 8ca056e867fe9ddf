"""Forms of the primitives in NumPy's own functions, for work that would not repay a compiler."""
