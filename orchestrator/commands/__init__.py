"""One module for each command. They are imported only when they run."""
