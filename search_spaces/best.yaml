# It reads no image, no gold tree and no list of words. Its settings were chosen by F1 on MSCOCO's dev captions.
description: The parser that we recommend, a low-rank PCFG taught in two rounds
protocol: field
seeds: 5
model: {normalised: true, symbol_size: 128, max_words: 2000}
train: {batch_size: 32, least_steps: 400}

configs:
  - {model: baseline, shape: edge}
  # The edge parser's pupil finds short phrases well, and attaches each to the phrase just before it.
  - &small
    name: edge_pupil
    model: low_rank_pcfg
    nonterminals: 32
    preterminals: 64
    rank: 64
    teachers: edge
    epochs: 2
    train: {focus: 1, focus_decay: 0.7}
  # Two pupils of other kinds follow from it. One learns the opposite attachments, and one goes on with no teacher.
  - {<<: *small, name: high_pupil, teachers: high(edge_pupil), epochs: 1}
  - {<<: *small, name: free_pupil, teachers: [], start: edge_pupil, train: {learning_rate: 0.005}}
  - name: focused_pcfg
    model: low_rank_pcfg
    nonterminals: 64
    preterminals: 128
    rank: 96
    teachers: consensus(high_pupil+free_pupil)
    epochs: 3
    train: {focus: 1.2, learning_rate: 0.003, decay_every: 2, decay: 0.2}

# Used when no data= is given.
generated:
  seeds: 3
  train: {least_steps: 0}
