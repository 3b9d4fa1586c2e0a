"""Scores against gold, agreement between parsers, and selection by agreement."""
