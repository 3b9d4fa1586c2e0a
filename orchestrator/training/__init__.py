"""The one training loop, its optimisers, and the training of several seeds as a pack.
It needs neither Ray nor MLflow, so it runs in a notebook or on a bare GPU machine."""
