"""Everything that calls MLflow: runs, logged models, saved views and the server.
MLflow only mirrors the store, and gets its numbers from `results/`."""
