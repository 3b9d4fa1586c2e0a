description: One parse from VG-NSL and a neural PCFG, with members chosen by agreement
seeds: 5
# In each family, the rows whose seeds agree almost as well as its best. The two families have the same say.
consensus: {of: "*", within: 5}

configs:
  # The six rows of Table 5 whose seeds agree most.
  - {model: vgnsl, setting: hi_fasttext_noimgnorm, dim: 1, combine: [max, mean], score: [m, mhi], epochs: 10}
  - {model: vgnsl, setting: hi_fasttext_noimgnorm, dim: [1, 2], epochs: 10}
  # The symbols are VC-PCFG's. The vocabulary and the batch suit a CPU.
  - &neural
    name: neural_pcfg
    model: pcfg
    nonterminals: 30
    preterminals: 60
    latent_size: 0
    max_words: 2000
    epochs: 4
    train: {batch_size: 32, length_growth: 3}
  - {<<: *neural, name: neural_pcfg_short_first, train.first_length: 10}
