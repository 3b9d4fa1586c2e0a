description: Do the images matter? Each grounded model with real, shuffled and random images
seeds: 5
epochs: 15
images: [real, shuffled, random]

configs:
  - {model: vgnsl, dim: 512, setting: hi_fasttext_noimgnorm}
  - {model: vgnsl, dim: 1, score: mhi, combine: max, setting: hi_fasttext_noimgnorm}
  - {model: pcfg, grounded: true, nonterminals: 30, preterminals: 60, train: {first_length: 10, length_growth: 3}}

# Used when no data= is given.
generated:
  epochs: 3
  model: {symbol_size: 64, word_size: 40, lstm_size: 40, joint_size: 32}
