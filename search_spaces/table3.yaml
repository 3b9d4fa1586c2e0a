description: Table 3 of Kojima et al. (2020), 1-d tags against estimates of concreteness
extends: table5

configs:
  - {setting: [basic, hi, hi_fasttext, hi_fasttext_noimgnorm], dim: [512, 1]}

analysis:
  kind: concreteness
  columns: [1_ws_mean]
  rows:
    - {name: basic, variants: 1_ws_mean_basic, reference: original_basic}
    - {name: hi, variants: 1_ws_mean_hi, reference: original_hi}
    - {name: hi_fasttext, variants: 1_ws_mean_hi_fasttext, reference: original_hi_fasttext}
    - {name: hi_fasttext_noimgnorm, variants: 1_ws_mean_hi_fasttext_noimgnorm, reference: original_hi_fasttext_noimgnorm}
  paper:
    source: Kojima et al. (2020), Table 3, which names neither its setting nor its words; 413,915 MSCOCO captions, ResNet features, 30 epochs
    rows:
      - ['Turney et al.: 0.73']
      - ['Brysbaert et al.: 0.75']
      - ['Hessel et al.: 0.89']
      - ['the reference model: 0.94']
