"""Scorers against gold, and the statistics of their scores.
They are pure functions of arrays, which know nothing of sweeps or stores."""
