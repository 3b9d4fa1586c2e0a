"""Pretraining of the part encoder: SimCLR (Chen et al. 2020), then SCAN (Van Gansbeke et al. 2020).
The settings, models, losses and image augmentations of both stages."""
