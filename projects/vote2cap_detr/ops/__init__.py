"""Sampling, neighbours, matching and box geometry, on the CPU and on CUDA."""
