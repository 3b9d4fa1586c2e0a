"""Sweeps: from a grid to trials, selected checkpoints and tables.
Each folder imports only from those below it; docs/architecture.md gives their order."""
