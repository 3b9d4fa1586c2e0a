description: Do images add anything to the best parser, as a teacher or as a loss?
extends: best
images: [real, shuffled]
only: ['focused_pcfg', 'image_*']

configs:
  # These rows are those of grid=best, and share its trials.
  - {name: class_edge, model: class_edge, tokens: segments}
  - {name: focused_pcfg, model: pcfg_ensemble, tokens: segments, teachers: [class_edge, high(class_edge)]}

  # As a teacher: the best variant of VG-NSL teaches three more grammars.
  - name: grounded
    model: vgnsl
    dim: 1
    score: mhi
    combine: max
    setting: hi_fasttext_noimgnorm
    epochs: 4
    generated: {epochs: 1}
  - name: image_teacher
    model: pcfg_ensemble
    tokens: segments
    sentence_grammars: 6
    segment_grammars: 3
    teachers: [grounded, class_edge, high(class_edge)]
  # As a loss: VC-PCFG's, on a small full-rank grammar that the best parser teaches.
  - name: image_loss
    model: vc_pcfg
    nonterminals: 16
    preterminals: 32
    latent_size: 0
    symbol_size: 128
    word_size: 32
    lstm_size: 32
    joint_size: 32
    max_words: 2000
    contrastive_weight: 1
    decoder: mbr
    teachers: focused_pcfg
    train: {batch_size: 32, focus: 1.2, learning_rate: 0.003}
