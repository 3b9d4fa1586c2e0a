"""The models of Hong et al. (2021) that read parts: V-PCFG, V-PCFG-LG, VLGrammar and the retrieval baseline.
The grammar of parts is here; the grammar of sentences comes from `models.pcfg`."""
