"""The parsers, a folder for each family, and the layers and dynamic programs that they share.
The contract by which the orchestrator trains them, and the registry that names them, are here too."""
