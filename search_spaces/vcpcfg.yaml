description: The field's table on MSCOCO, from trivial baselines to the latest PCFGs
protocol: field
seeds: 5
epochs: 15
scoring: {labels: "NP,VP,PP,SBAR,ADJP,ADVP"}

configs:
  - {model: baseline, shape: [left_branching, right_branching, random, edge], epochs: 1}
  - {model: vgnsl, dim: 512, setting: hi}
  - {model: vgnsl, dim: 1, score: mhi, combine: max, setting: hi_fasttext_noimgnorm}
  # With the sizes, the batch and the decoder of VC-PCFG's release, so that the next two rows differ from it in one thing.
  - {model: pcfg, nonterminals: 30, preterminals: 60, decoder: viterbi, train.batch_size: 5}
  - {model: vc_pcfg}
  - {model: lc_pcfg}
  - {model: low_rank_pcfg, simple: [false, true]}
  - {name: taught_low_rank_pcfg, model: low_rank_pcfg, teachers: edge}

# Used when no data= is given.
generated:
  seeds: 3
  epochs: 2
  model: {nonterminals: 10, preterminals: 20, rank: 16, symbol_size: 32, word_size: 32, lstm_size: 32, joint_size: 32}
