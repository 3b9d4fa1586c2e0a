"""The plots of a report, drawn with matplotlib. Each function returns the plots that a sweep has numbers for.
`reports/files.py` calls them."""
