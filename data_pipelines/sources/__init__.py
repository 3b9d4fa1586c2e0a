"""A module or folder for each layout of data. Each reads its layout into a corpus, with the gold kept beside it."""
