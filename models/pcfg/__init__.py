"""Neural and compound PCFGs (Kim et al. 2019), and their grounded form (Zhao and Titov 2020)."""
