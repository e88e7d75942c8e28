"""Sampling, neighbours, pooling, matching and box geometry.

Each module here is one op's entry, which picks a fast form from `cpu/` or `cuda/`.
"""
