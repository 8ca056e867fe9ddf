"""A sampler for exact evaluation on several ranks. Importing this module needs Torch."""

from collections.abc import Iterator
from itertools import islice

from torch.utils.data import DistributedSampler

__all__ = ["UnpaddedSampler"]


class UnpaddedSampler(DistributedSampler):  # type: ignore[misc]
    """Deals each row to exactly one rank, where `DistributedSampler` repeats some to even the ranks out.

    It takes the same arguments, and gives the same order. Ranks may differ by one batch, so it is for evaluation:
    a step that waits for the other ranks, as a training step does, would wait for ever.

    Parameters
    ----------
    dataset : sized
        Only its length is used.
    num_replicas, rank : int, optional
        By default, those of the current process group.
    shuffle : bool
        True by default. `set_epoch` changes the order.
    seed : int
        The same on every rank.
    drop_last : bool
        True leaves out the last rows, so that every rank has as many.

    Examples
    --------
    >>> [list(UnpaddedSampler(range(5), 2, rank, shuffle=False)) for rank in range(2)]
    [[0, 2, 4], [1, 3]]
    """

    def __iter__(self) -> Iterator[int]:
        return islice(super().__iter__(), len(self))  # the repeats come last

    def __len__(self) -> int:
        return min(self.num_samples, len(range(self.rank, len(self.dataset), self.num_replicas)))
