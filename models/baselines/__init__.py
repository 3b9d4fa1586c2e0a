"""Baseline parsers, which need no training.
They give trees of a fixed shape, random trees, or those of the edge parser, which only counts words."""
