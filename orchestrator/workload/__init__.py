"""The data of a sweep as its trials see it, and the training and disk space that they still need.
Gold trees have no place here; `results/sweep.py` adds them."""
