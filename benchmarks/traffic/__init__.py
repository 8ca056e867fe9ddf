"""What the GPU path moves, launches and waits for, counted on CPU tensors. These are counts, and not timings."""
