"""One module for each command: it checks the arguments, calls the folders below, and prints.
`cli.py` declares the arguments, and imports a command only when it runs."""
