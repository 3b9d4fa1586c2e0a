"""A stored checkpoint, or an ensemble of several, as a parser of new text.
`parse`, `sample`, the Python API and MLflow's models all load parsers here."""
