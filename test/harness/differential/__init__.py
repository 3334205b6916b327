"""Random kernels, run on a target and compared with NumPy. See docs/internals/testing.md."""
