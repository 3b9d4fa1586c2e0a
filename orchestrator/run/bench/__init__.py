"""What `treesweep bench` runs: the training steps that it times, and their data.
It measures them in a unit that compares across machines."""
