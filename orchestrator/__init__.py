"""Sweeps: from a grid to trials, selected checkpoints and tables."""
