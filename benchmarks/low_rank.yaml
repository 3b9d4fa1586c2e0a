description: The two low-rank grammars that benchmarks/waiting.py times
protocol: field
seeds: 1
epochs: 1
train: {batch_size: 32}

configs:
  - {model: baseline, shape: edge}
  - &small
    name: small
    model: low_rank_pcfg
    nonterminals: 32
    preterminals: 64
    rank: 64
    normalised: true
    symbol_size: 128
    max_words: 2000
    teachers: edge
  - {<<: *small, name: large, nonterminals: 64, preterminals: 128, rank: 96, train: {steps: 600}}
