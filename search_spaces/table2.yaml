description: Table 2 of Kojima et al. (2020), how far the reduced variants agree with the original
extends: table5

configs:
  - {setting: [basic, hi, hi_fasttext, hi_fasttext_noimgnorm], dim: [512, 1, 2]}
  - {name: original_basic_second, setting: basic, seed_set: 2}
  - {name: original_hi_second, setting: hi, seed_set: 2}
  - {name: original_hi_fasttext_second, setting: hi_fasttext, seed_set: 2}
  - {name: original_hi_fasttext_noimgnorm_second, setting: hi_fasttext_noimgnorm, seed_set: 2}

analysis:
  kind: agreement
  columns: [1_ws_mean, 2_ws_mean]
  rows:
    - name: basic
      variants: [1_ws_mean_basic, 2_ws_mean_basic]
      reference: original_basic
      second: original_basic_second
    - name: hi
      variants: [1_ws_mean_hi, 2_ws_mean_hi]
      reference: original_hi
      second: original_hi_second
    - name: hi_fasttext
      variants: [1_ws_mean_hi_fasttext, 2_ws_mean_hi_fasttext]
      reference: original_hi_fasttext
      second: original_hi_fasttext_second
    - name: hi_fasttext_noimgnorm
      variants: [1_ws_mean_hi_fasttext_noimgnorm, 2_ws_mean_hi_fasttext_noimgnorm]
      reference: original_hi_fasttext_noimgnorm
      second: original_hi_fasttext_noimgnorm_second
  paper:
    source: Kojima et al. (2020), Table 2; 413,915 MSCOCO captions, ResNet features, 30 epochs
    rows:
      - [basic, 72.0, 77.5, 87.5]
      - [hi, 78.2, 80.3, 91.8]
      - [hi_fasttext, 80.5, 83.1, 92.3]
      - [hi_fasttext_noimgnorm, 85.6, 86.4, 92.8]
