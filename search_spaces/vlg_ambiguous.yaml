# The set and these settings were adjusted together, by scores on its dev split.
description: Do objects help the grammar of sentences? On a generated set that was built so that they could
generate: ambiguous
seeds: 5
epochs: 12
scoring: {convention: pcfg}
selection: {by: last}
report: [language]
images: [real, shuffled]
train: {learning_rate: 0.002, batch_size: 16}
model:
  image_side: 16
  encoder_width: 8
  nonterminals: 8
  preterminals: 16
  vision_nonterminals: 4
  symbol_size: 64
  latent_size: 0
  word_size: 32
  lstm_size: 32
  joint_size: 32
  # A span's vector must not see the words outside it, or any tree would align as well as the right one.
  span_lstm: per_span
  aligned_spans: short
  # At the paper's weights the likelihood settles the trees before the alignment has learned anything.
  margin: 0.5
  contrastive_weight: 1
  language_weight: 0.03

configs:
  - {name: l_pcfg, model: pcfg}
  - {name: vlgrammar, model: vlgrammar}
