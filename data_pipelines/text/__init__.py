"""Tokenising, punctuation and tags, and `TextInput`, which is how one row of a table reads text."""
