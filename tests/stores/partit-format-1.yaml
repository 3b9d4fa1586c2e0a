description: A store of objects that every later release must open
seeds: 2
epochs: 2
scoring: {convention: pcfg}
images: [real, shuffled]
consensus: {of: [joint, words]}
train: {first_length: null, batch_size: 5, learning_rate: 0.02}
model:
  image_side: 16
  encoder_width: 1
  projection_size: 2
  symbol_size: 2
  nonterminals: 2
  preterminals: 3
  vision_nonterminals: 2
  latent_size: 1
  posterior_size: 2
  word_size: 2
  lstm_size: 2
  joint_size: 2
  contrastive_weight: 1
configs:
  - {model: baseline}
  - {name: words, model: pcfg}
  - {name: simclr, model: simclr, train_on: each, epochs: 1, train.cosine_epochs: 1}
  - {name: joint, model: vlgrammar, train_on: each, start: [words, simclr]}
paper:
  source: invented for this store; no paper has them
  convention: pcfg
  columns: [vision_all_corpus_f1, language_bag_sentence_f1, clusters_chair_accuracy]
  rows: {joint: [1.0, 2.0, 3.0]}
