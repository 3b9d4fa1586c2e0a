description: A store of teachers and an outside model that every later release must open
protocol: field
seeds: 2
epochs: 2
text_model: encoder
train: {batch_size: 16}
model: {symbol_size: 4, nonterminals: 3, preterminals: 4, rank: 3, word_size: 2, lstm_size: 2, latent_size: 2}
configs:
  - {model: baseline, shape: edge}
  - {name: edge_pupil, model: low_rank_pcfg, teachers: edge}
  - {name: high_pupil, model: low_rank_pcfg, teachers: high(edge_pupil), epochs: 1}
  - {name: free_pupil, model: low_rank_pcfg, start: edge_pupil, epochs: 1}
  - {name: focused_pcfg, model: low_rank_pcfg, teachers: consensus(high_pupil+free_pupil)}
  - {name: outside, model: "frozen_pcfg:FrozenConfig", teachers: [edge, file(taught.txt)], epochs: 1}
  - {model: lc_pcfg, epochs: 1}
