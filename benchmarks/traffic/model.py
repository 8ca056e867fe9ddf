"""The bytes that each of Torch's operators would move on a GPU. Caches and arithmetic are left out."""

from math import prod

import torch
from torch.utils._pytree import tree_leaves

_FREE = {"_unsafe_view", "lift_fresh", "resize_", "scalar_tensor", "set_"}
_WRITE_ONLY = {"copy_", "fill_", "full_like", "new_full", "new_ones", "new_zeros", "ones_like", "zero_", "zeros_like"}
_GATHERS = {"gather", "index", "index_select", "take"}
_SCATTERS = {"index_add_", "index_put_", "_index_put_impl_", "scatter_", "scatter_add_", "scatter_reduce_"}
_RUN_COUNTS = {"_unique2", "unique_dim"}
SHAPED_BY_VALUES = {"bincount", "masked_select", "nonzero", "unique_consecutive", *_RUN_COUNTS}


def tensors(*trees):
    """A sparse one counts as its indices and its values."""
    found = [x for x in tree_leaves(trees) if isinstance(x, torch.Tensor)]
    return [part for x in found for part in ((x._indices(), x._values()) if x.is_sparse else (x,))]


def size(x):
    """In bytes. An axis that is broadcast counts once."""
    return x.element_size() * prod(n for n, stride in zip(x.shape, x.stride(), strict=True) if stride or not n)


def _total(*trees):
    return sum(map(size, tensors(*trees)))


def _radix_sort(keys, carried):
    """A pass for each byte of the keys, which reads and writes them and whatever they carry."""
    return keys.numel() * keys.element_size() * 2 * (keys.element_size() + carried)


def is_free(operator, result):
    """Whether it launches nothing."""
    name = operator.overloadpacket.__name__
    if not tensors(result):
        return name != "equal"
    return (
        operator.is_view
        or name in _FREE
        or "empty" in name
        or "sparse_coo" in name
        or torch.Tag.inplace_view in operator.tags
    )


def moved(name, args, kwargs, result):
    """By default each argument is read once, and each result is written once."""
    first, kwargs = args[0] if args else None, {key: value for key, value in kwargs.items() if key != "out"}
    if name in _WRITE_ONLY:
        return _total(args[1:], result)
    if name in _GATHERS:
        return _total(args[1:]) + 2 * _total(result)
    if name in _SCATTERS:  # the entries that it touches, unless the whole table is less
        return _total(args[1:]) + min(size(first), first.element_size() * max(x.numel() for x in tensors(args[1:])))
    if name in ("nll_loss_forward", "nll_loss2d_forward"):
        return _total(args[1:], result) + args[1].numel() * first.element_size()
    if name == "sort":
        return _radix_sort(first, 8)
    if name in _RUN_COUNTS:
        return _radix_sort(first, 8 * _wants_inverse(args, kwargs)) + _total(first, result)
    return _total(args, kwargs, result)


def _wants_inverse(args, kwargs):
    return bool(args[2] if len(args) > 2 else kwargs.get("return_inverse"))


def workspace(name, args, kwargs, result):
    """What an operator holds for a moment beside its results: a sort's second buffer, or the sorted keys and room
    for as many runs as there are keys."""
    if name == "sort":
        return _total(result)
    if name in _RUN_COUNTS:
        keys, counted = args[0], result[2].numel() > 0
        return 2 * size(keys) + 8 * keys.numel() * (counted + 2 * _wants_inverse(args, kwargs)) - _total(result)
    return 0
