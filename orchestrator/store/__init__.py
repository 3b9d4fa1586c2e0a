"""The files under `out=`: their layout, records and claims, and the status and pruning of a store.
The store is the source of truth, and docs/reference/store.md gives its format."""
