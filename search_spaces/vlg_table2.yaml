description: Table 2 of Hong et al. (2021), grammar induction in vision and language
extends: partit
only: ['*_branching', 'on_lstm*', 'l_pcfg*', 'v_pcfg*', 'vlgrammar*']
report: [vision, language]

paper:
  source: Hong et al. (2021), Table 2; the real PartIt, one run of 100 epochs
  convention: pcfg
  columns: [
    vision_all_corpus_f1, vision_all_sentence_f1,
    vision_chair_corpus_f1, vision_chair_sentence_f1,
    vision_table_corpus_f1, vision_table_sentence_f1,
    vision_bed_corpus_f1, vision_bed_sentence_f1,
    vision_bag_corpus_f1, vision_bag_sentence_f1,
    language_all_corpus_f1, language_all_sentence_f1,
    language_chair_corpus_f1, language_chair_sentence_f1,
    language_table_corpus_f1, language_table_sentence_f1,
    language_bed_corpus_f1, language_bed_sentence_f1,
    language_bag_corpus_f1, language_bag_sentence_f1,
  ]
  rows:
    left_branching:    [16.4, 20.2, 9.9, 11.5, 21.1, 26.3, 38.8, 59.4, 54.2, 60.0, 16.2, 17.6, 19.2, 19.8, 13.7, 15.8, 10.5, 12.0, 8.4, 8.9]
    right_branching:   [40.8, 49.1, 42.8, 48.0, 39.1, 50.2, 12.8, 20.8, 81.0, 97.5, 49.2, 53.5, 43.7, 48.6, 54.2, 58.1, 43.7, 46.2, 68.3, 69.3]
    on_lstm:           ['-', '-', '-', '-', '-', '-', '-', '-', '-', '-', 30.7, 33.4, 32.5, 34.4, 28.9, 32.4, 27.3, 29.0, 39.4, 38.5]
    l_pcfg_p:          ['-', '-', '-', '-', '-', '-', '-', '-', '-', '-', 47.8, 49.4, 41.4, 44.9, 53.6, 53.5, 44.9, 44.3, 63.7, 63.5]
    l_pcfg:            ['-', '-', '-', '-', '-', '-', '-', '-', '-', '-', 48.4, 50.3, 42.2, 46.2, 53.6, 53.5, 55.3, 55.1, 71.2, 71.4]
    v_pcfg:            [47.5, 59.3, 51.6, 59.0, 43.3, 59.2, 36.2, 48.2, 82.4, 91.3, '-', '-', '-', '-', '-', '-', '-', '-', '-', '-']
    l_pcfg_vg:         ['-', '-', '-', '-', '-', '-', '-', '-', '-', '-', 49.0, 49.6, 42.3, 44.0, 54.6, 54.3, 56.0, 54.6, 73.0, 73.0]
    v_pcfg_lg:         [44.2, 52.7, 42.0, 47.5, 45.6, 56.6, 38.8, 54.3, 88.2, 95.7, '-', '-', '-', '-', '-', '-', '-', '-', '-', '-']
    vlgrammar:         [51.4, 63.4, 56.4, 65.9, 46.3, 60.5, 38.1, 59.7, 94.1, 98.0, 51.3, 51.9, 47.8, 49.4, 54.0, 53.8, 56.2, 54.8, 73.6, 73.6]
    vlgrammar_no_scan: [44.7, 55.5, 30.5, 33.6, 57.9, 75.4, 29.0, 56.4, 88.2, 95.7, 49.0, 49.8, 43.4, 45.3, 53.7, 53.5, 55.1, 54.0, 72.6, 72.6]
