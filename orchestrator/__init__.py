"""Sweeps: from a grid to trials, selected checkpoints and tables.
Each folder imports only from those below it; docs/architecture.md gives their order."""

from orchestrator._released import install

install()  # the names of earlier releases still import
