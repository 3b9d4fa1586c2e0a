description: What each part of grid=best adds
extends: best
seeds: 1

configs:
  - {name: class_edge, model: class_edge, tokens: segments}
  - &whole {name: focused_pcfg, model: pcfg_ensemble, tokens: segments, teachers: [class_edge, high(class_edge)]}
  - {<<: *whole, name: no_teacher, teachers: []}
  - {<<: *whole, name: no_high_teacher, teachers: class_edge}
  - {<<: *whole, name: no_word_classes, word_classes: false}
  - {<<: *whole, name: no_segment_grammars, segment_grammars: 0, loose_grammars: 0}
  - {<<: *whole, name: one_grammar, sentence_grammars: 1, segment_grammars: 0, loose_grammars: 0}
