"""A sweep or a search from start to end: load and check its inputs, train, report, and show progress.
Code belongs here if it joins a backend to the folders below."""
