"""The benchmark: the cost of training steps, in a unit that compares across machines."""
