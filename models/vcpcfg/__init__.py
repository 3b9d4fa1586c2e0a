"""VC-PCFG (Zhao and Titov 2020) and LC-PCFG (Li et al. 2024): compound PCFGs helped by images, or by a language model.
Their grammar is that of `models.pcfg`."""
