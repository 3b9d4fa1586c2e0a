# The grids vlg_table2 to vlg_table5 choose their rows from this one, and so share their trials.
description: Every model of Hong et al. (2021), with all that it can do
generate: partit
seeds: 5
epochs: 100
train_on: each
scoring: {convention: pcfg}
# The paper selects by test gold, which we never do. Its rows must share one rule, and agreement is the one that all have.
selection: {by: agreement}

configs:
  - {model: baseline, shape: [left_branching, right_branching]}
  - {name: on_lstm, model: onlstm, train_on: all, generated: {epochs: 10}}
  - {name: on_lstm_unbiased, model: onlstm, splitting: unbiased, train_on: all, generated: {epochs: 10}}
  - {name: simclr, model: simclr, generated: {epochs: 5, least_crop: 0.7, train: {learning_rate: 0.1, cosine_epochs: 5}}}
  - {name: scan, model: scan, start: simclr, generated: {epochs: 5, least_crop: 0.8, train.learning_rate: 0.002}}
  - {name: resnet_bert, model: retrieval, start: scan, generated: {margin: 0.2}}
  - name: l_pcfg_p
    model: pcfg
    train_on: all
    generated: {epochs: 16, train: {first_length: 7, length_growth: 0.4}}
  - {name: l_pcfg, model: pcfg, start: l_pcfg_p}
  - {name: v_pcfg, model: vision_pcfg, start: scan}
  - {name: l_pcfg_vg, model: pcfg, grounded: true, start: [l_pcfg_p, scan]}
  - {name: v_pcfg_lg, model: vision_pcfg, grounded: true, start: scan}
  - {name: vlgrammar, model: vlgrammar, start: [l_pcfg_p, scan]}
  - {name: vlgrammar_no_scan, model: vlgrammar, start: l_pcfg_p}

# Used when no data= is given, as is a block's own `generated`. It has a few hundred steps where the paper has tens of
# thousands, hence the higher rate, margin and weight. They were chosen by scores on the generated dev split.
generated:
  seeds: 3
  epochs: 5
  train: {learning_rate: 0.004}
  model:
    image_side: 32
    encoder_width: 8
    symbol_size: 64
    latent_size: 8
    posterior_size: 32
    word_size: 40
    lstm_size: 40
    joint_size: 32
    margin: 2
    contrastive_weight: 0.05
