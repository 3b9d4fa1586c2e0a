"""VG-NSL for several seeds at once on a GPU, in steps that can be replayed as a CUDA graph.
`pack.py` is the entry point, and tests hold it equal to `plain.py`."""
