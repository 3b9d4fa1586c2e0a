description: Tables 1 and 5 of Kojima et al. (2020), VG-NSL and its reduced variants
model: vgnsl
seeds: 5
epochs: 30
scoring: {labels: "NP,VP,PP,ADJP"}

# Unless a block says otherwise, dim 512 is the original model, and a smaller dim has score ws and combine mean.
configs:
  - {setting: [basic, hi, hi_fasttext], dim: [512, 1, 2]}
  - {setting: hi_fasttext_noimgnorm, dim: 512}
  - {setting: hi_fasttext_noimgnorm, dim: 1, combine: [max, mean], score: [m, mhi]}
  - {setting: hi_fasttext_noimgnorm, dim: [1, 2]}

# Used when no data= is given.
generated:
  epochs: 4

# The paper's figures. Those of the original model are its row Shi2019*, the authors' own reproduction.
paper:
  source: Kojima et al. (2020), Table 5; 413,915 MSCOCO captions, ResNet features, pretrained fastText, 30 epochs
  convention: vgnsl
  columns: [np, vp, pp, adjp, f1, f1_std, self_f1]
  rows:
    original_basic:                   [80.5, 26.9, 45.0, 21.3, 51.4, 1.1, 87.3]
    1_ws_mean_basic:                  [77.2, 17.0, 53.4, 18.2, 49.7, 5.9, 76.0]
    2_ws_mean_basic:                  [80.8, 19.1, 52.3, 17.1, 51.6, 0.6, 88.1]
    original_hi:                      [73.1, 33.9, 64.5, 22.5, 51.8, 0.3, 91.6]
    1_ws_mean_hi:                     [74.0, 35.2, 62.0, 24.2, 51.8, 0.4, 87.3]
    2_ws_mean_hi:                     [73.8, 30.2, 63.7, 21.9, 51.3, 0.1, 93.3]
    original_hi_fasttext:             [77.3, 23.9, 64.3, 21.9, 53.3, 0.1, 92.2]
    1_ws_mean_hi_fasttext:            [76.6, 21.9, 68.7, 20.6, 53.5, 1.4, 87.8]
    2_ws_mean_hi_fasttext:            [77.5, 22.8, 66.3, 19.3, 53.6, 0.2, 93.6]
    original_hi_fasttext_noimgnorm:   [78.3, 26.6, 67.5, 22.1, 54.9, 0.1, 92.6]
    1_m_max_hi_fasttext_noimgnorm:    [79.6, 29.0, 38.3, 23.5, 49.7, 0.2, 95.5]
    1_mhi_max_hi_fasttext_noimgnorm:  [77.6, 45.0, 72.3, 24.3, 57.5, 0.1, 93.4]
    1_m_mean_hi_fasttext_noimgnorm:   [80.0, 26.9, 62.2, 23.2, 54.3, 0.2, 95.7]
    1_mhi_mean_hi_fasttext_noimgnorm: [76.5, 20.5, 63.6, 22.7, 52.2, 0.3, 94.7]
    1_ws_mean_hi_fasttext_noimgnorm:  [77.7, 26.3, 72.5, 22.0, 55.5, 0.1, 95.5]
    2_ws_mean_hi_fasttext_noimgnorm:  [78.5, 26.3, 69.5, 21.1, 55.2, 0.1, 93.7]
