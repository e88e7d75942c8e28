"""numba kernels, and the forms of layers that are fastest on a CPU."""
