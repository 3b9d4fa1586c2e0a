"""Data for training and scoring. The loose modules are what a model's author meets; all else is in a folder.
Each folder imports only from those below it; docs/architecture.md gives their order."""
