"""CUDA graphs, compiling and reuse of memory. They change the speed, and no result."""
