"""Neural and compound PCFGs (Kim et al. 2019), and their grounded form (Zhao and Titov 2020).
The rule networks and span encoders are here; the dynamic programs are in `models.structs`."""
