"""The class under which accumulators of format version 1 pickled their arguments."""


class Recipe:
    """Unpickling fills in `metrics`, `num_classes` and `max_bins`."""
