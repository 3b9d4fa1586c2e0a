"""Readers of other people's files: treebanks, tables, word vectors and pickles."""
