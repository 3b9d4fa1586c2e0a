"""Local and remote files, their checksums, and the arrays that are read from them a batch at a time."""
