description: Table 4 of Kojima et al. (2020), F1 after every noun is replaced with the most concrete one
extends: table3

analysis:
  kind: replacement
  rows:
    - {name: basic, variants: 1_ws_mean_basic, reference: original_basic}
    - {name: basic*, variants: 1_ws_mean_basic, reference: original_basic, without_outlier: true}
    - {name: hi, variants: 1_ws_mean_hi, reference: original_hi}
    - {name: hi_fasttext, variants: 1_ws_mean_hi_fasttext, reference: original_hi_fasttext}
    - {name: hi_fasttext_noimgnorm, variants: 1_ws_mean_hi_fasttext_noimgnorm, reference: original_hi_fasttext_noimgnorm}
  paper:
    source: Kojima et al. (2020), Table 4; 413,915 MSCOCO captions, ResNet features, 30 epochs
    rows:
      - [basic, herd, 49.5, 36.3, 51.0, 47.6]
      - [basic*, cat, 52.4, 56.9, 51.0, 57.2]
      - [hi, elephant, 51.7, 63.7, 51.6, 59.8]
      - [hi_fasttext, motorcycle, 52.9, 59.9, 52.9, 60.7]
      - [hi_fasttext_noimgnorm, elephant, 55.0, 62.9, 54.6, 60.2]
