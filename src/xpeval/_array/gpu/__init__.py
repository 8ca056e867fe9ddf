"""Triton kernels, for CUDA Torch and CuPy alike."""
