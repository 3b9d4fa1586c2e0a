"""A task for each kind of output: how it is scored against gold, and which metrics it has.
`task.py` is the base class, and `registry.py` gives the tasks of a sweep."""
