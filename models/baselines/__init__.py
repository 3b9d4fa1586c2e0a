"""Baseline parsers, which need no training.
They give left-branching, right-branching, balanced or random trees."""
