"""The model of `grid=best`: several small low-rank PCFGs that learn side by side, and parse together."""
