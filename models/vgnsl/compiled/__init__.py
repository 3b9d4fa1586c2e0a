"""VG-NSL's merge loop, hinge loss and gradients as loops that Numba compiles for the CPU.
Torch keeps the matrix products, and `forest.py` describes the arrays that the kernels share."""
