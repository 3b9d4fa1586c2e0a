description: Do images add anything to the best parser, as a teacher or as a loss?
extends: best
images: [real, shuffled]
only: ['focused_pcfg', 'image_*']

configs:
  # These rows are those of grid=best, and share its trials.
  - {model: baseline, shape: edge}
  - &small
    name: edge_pupil
    model: low_rank_pcfg
    nonterminals: 32
    preterminals: 64
    rank: 64
    teachers: edge
    epochs: 2
    train: {focus: 1, focus_decay: 0.7}
  - {<<: *small, name: high_pupil, teachers: high(edge_pupil), epochs: 1}
  - {<<: *small, name: free_pupil, teachers: [], start: edge_pupil, train: {learning_rate: 0.005}}
  - &focused
    name: focused_pcfg
    model: low_rank_pcfg
    nonterminals: 64
    preterminals: 128
    rank: 96
    teachers: consensus(high_pupil+free_pupil)
    epochs: 1
    train: {focus: 1.2, learning_rate: 0.003, decay_every: 2, decay: 0.2}

  # As a teacher: the best variant of VG-NSL gets a third of the votes, and the first teacher keeps its weight.
  - {name: grounded, model: vgnsl, dim: 1, score: mhi, combine: max, setting: hi_fasttext_noimgnorm, epochs: 4, train: {batch_size: 128, least_steps: 0}}
  - <<: *focused
    name: image_teacher
    teachers: [consensus(high_pupil+free_pupil), consensus(high_pupil+free_pupil), grounded]
    train: {focus: 1.8, learning_rate: 0.003}
  # As a loss: VC-PCFG's, on a small full-rank grammar with the same teacher. A low-rank one has no labels for it to use.
  - name: image_loss
    model: vc_pcfg
    nonterminals: 16
    preterminals: 32
    latent_size: 0
    word_size: 32
    lstm_size: 32
    joint_size: 32
    contrastive_weight: 1
    decoder: mbr
    teachers: consensus(high_pupil+free_pupil)
    epochs: 1
    train: {focus: 1.2, learning_rate: 0.003}
