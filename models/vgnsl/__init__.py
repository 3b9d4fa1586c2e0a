"""VG-NSL (Shi et al. 2019) and its reduced variants (Kojima et al. 2020).

Read `plain.py` beside the papers. Training runs `fast.py`, which hands over to `compiled/` where it can.
Tests hold all three equal.
"""
