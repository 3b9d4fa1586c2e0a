description: Table 4 of Hong et al. (2021), retrieval among eight, both ways
extends: partit
only: [resnet_bert, l_pcfg_vg, v_pcfg_lg, vlgrammar]
report: [retrieval]

paper:
  source: Hong et al. (2021), Table 4; the real PartIt, one run of 100 epochs
  convention: pcfg
  columns: [
    retrieval_chair_text_to_image, retrieval_chair_image_to_text,
    retrieval_table_text_to_image, retrieval_table_image_to_text,
    retrieval_bed_text_to_image, retrieval_bed_image_to_text,
    retrieval_bag_text_to_image, retrieval_bag_image_to_text,
  ]
  rows:
    resnet_bert: [24.1, 28.5, 29.8, 31.2, 20.1, 20.1, 19.1, 24.5]
    l_pcfg_vg:   [34.5, 36.9, 39.3, 42.0, 35.5, 38.4, 23.0, 28.7]
    v_pcfg_lg:   [25.9, 27.8, 38.8, 41.8, 29.6, 25.7, 23.8, 24.9]
    vlgrammar:   [33.2, 39.0, 39.8, 42.5, 39.6, 38.2, 24.6, 29.3]
