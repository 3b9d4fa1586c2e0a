"""The numbers behind the papers' analyses: Kojima et al.'s Tables 2 to 4, and both papers' figures.
They are computed from the selected checkpoints, and `reports/` draws them."""
