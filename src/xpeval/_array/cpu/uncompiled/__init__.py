"""Forms of the primitives in NumPy's own functions, for work that would not repay a compiler."""

import numpy as np

# Having once freed a large array, glibc keeps the memory of smaller ones for the next. Otherwise each temporary of
# these forms has its pages mapped anew, which takes up to four times as long as the arithmetic.
np.empty(2**21)
