description: Table 3 of Hong et al. (2021), unsupervised clustering of parts
extends: partit
only: [scan, 'v_pcfg*', 'vlgrammar*']
report: [clusters]

paper:
  source: Hong et al. (2021), Table 3; the real PartIt, one run of 100 epochs
  convention: pcfg
  columns: [
    clusters_all_accuracy, clusters_chair_accuracy, clusters_table_accuracy, clusters_bed_accuracy, clusters_bag_accuracy,
  ]
  rows:
    scan:              [41.3, 43.5, 37.5, 59.3, 88.9]
    v_pcfg:            [61.6, 68.3, 58.3, 69.9, 88.9]
    v_pcfg_lg:         [65.4, 66.8, 63.2, 71.8, 90.5]
    vlgrammar:         [69.1, 71.6, 66.0, 75.1, 90.5]
    vlgrammar_no_scan: [64.4, 62.0, 66.2, 60.4, 90.5]
