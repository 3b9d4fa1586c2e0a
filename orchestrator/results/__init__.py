"""Stored predictions into rows of numbers: the tasks, comparisons between rows, and the papers' analyses.
The code here may read gold, since selection is over. `reports/` formats what it computes."""
