description: Table 5 of Hong et al. (2021), grammars of parts, trained on chairs and tables and tested on beds and bags too
extends: partit
# No image of a bed or bag is trained on. L-PCFG-P, which VLGrammar starts from, has read their sentences.
train_on: chair+table
only: ['*_branching', 'v_pcfg*', vlgrammar]
report: [vision]

paper:
  source: Hong et al. (2021), Table 5; the real PartIt, one run of 100 epochs
  convention: pcfg
  columns: [
    vision_chair_corpus_f1, vision_chair_sentence_f1,
    vision_table_corpus_f1, vision_table_sentence_f1,
    vision_bed_corpus_f1, vision_bed_sentence_f1,
    vision_bag_corpus_f1, vision_bag_sentence_f1,
  ]
  rows:
    v_pcfg:    [43.9, 52.7, 38.1, 54.5, 20.7, 33.1, 82.4, 91.3]
    v_pcfg_lg: [44.3, 54.1, 38.5, 54.8, 25.6, 50.4, 88.2, 95.7]
    vlgrammar: [44.8, 53.4, 41.1, 56.7, 29.4, 44.2, 88.2, 95.7]
