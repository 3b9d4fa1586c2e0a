"""VG-NSL (Shi et al. 2019) and its reduced variants (Kojima et al. 2020).
Read `plain.py` beside the papers; training runs the faster forms in `fast.py`, `compiled/` and `packed/`."""
