"""The results of a sweep over objects, as in PartIt: by category, and for each ability of a model."""
