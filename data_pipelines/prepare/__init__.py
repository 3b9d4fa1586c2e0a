"""The steps of `treesweep prepare`, which turn photographs and raw captions into a prepared data set.
Readers of raw data, the jobs that tokenise, encode and parse, and the prepared folder's format belong here."""
