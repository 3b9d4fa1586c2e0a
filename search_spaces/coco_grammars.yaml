description: PCFGs and ON-LSTM beside VG-NSL, on captions, in one convention
seeds: 5
epochs: 15
scoring: {convention: pcfg}

configs:
  - {model: baseline, shape: [left_branching, right_branching]}
  - {model: onlstm, splitting: [original, unbiased]}
  # The sizes are VC-PCFG's. With short captions first, more seeds find noun phrases.
  - &neural
    model: pcfg
    nonterminals: 30
    preterminals: 60
    latent_size: 0
    train: {first_length: 10, length_growth: 3}
  - {<<: *neural, latent_size: 64, grounded: [false, true]}
  - {model: vgnsl, dim: 512, setting: hi}
  - {model: vgnsl, dim: 1, score: mhi, combine: max, setting: hi_fasttext_noimgnorm}

# Used when no data= is given.
generated:
  epochs: 3
  model: {symbol_size: 64, word_size: 40, lstm_size: 40, joint_size: 32}
