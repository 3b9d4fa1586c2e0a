"""The models of Hong et al. (2021) that read parts: V-PCFG, V-PCFG-LG, VLGrammar and the retrieval baseline."""
