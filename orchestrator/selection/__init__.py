"""Choosing without gold: a checkpoint for each seed, the voters of a consensus, and a search's winner.
Neither this folder nor any below it can import gold trees."""
