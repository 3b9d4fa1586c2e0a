description: The table that a paper on text needs, from trivial baselines to our recipe
protocol: field
seeds: 5
epochs: 10

configs:
  - {model: baseline, shape: [left_branching, right_branching, random, edge]}
  # The neural and the compound PCFG.
  - {model: pcfg, latent_size: [0, 64], nonterminals: 30, preterminals: 60, train.batch_size: 4}
  - {model: low_rank_pcfg}
  # These two rows are those of grid=best, and share its trials.
  - {name: class_edge, model: class_edge, tokens: segments, direction: auto}
  - name: focused_pcfg
    model: pcfg_ensemble
    tokens: segments
    direction: auto
    teachers: [class_edge, high(class_edge)]
    epochs: 1
    train.max_length: 30

# Used when no data= is given.
generated:
  seeds: 2
  epochs: 1
  model: {nonterminals: 10, preterminals: 20, rank: 16, symbol_size: 32, word_size: 32, lstm_size: 32}
