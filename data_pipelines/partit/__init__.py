"""PartIt (Hong et al. 2021): objects as sequences of part images, each with a sentence."""
