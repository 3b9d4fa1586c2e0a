"""Trees that need no training."""
