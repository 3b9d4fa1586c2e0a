"""Search without gold: sample configurations, and stop those whose seeds agree least."""
