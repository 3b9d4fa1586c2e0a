"""Low-rank PCFGs (Yang, Zhao and Tu 2021) and simple PCFGs (Liu et al. 2023), which can have thousands of symbols.
The rule networks are here; the inside pass is `models.structs.low_rank`."""
