"""The only code that imports Ray or MLflow, with a folder for each.
Importing this package first keeps both from contacting outside addresses."""

from orchestrator.backends.environment import apply_defaults

apply_defaults()
