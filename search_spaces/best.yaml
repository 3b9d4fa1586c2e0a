# It reads no image, no gold tree and no list of words. Its settings were chosen by dev F1 on four sets together.
description: The parser that we recommend for any language, an ensemble of taught PCFGs
protocol: field
seeds: 5
epochs: 1
direction: auto
train: {max_length: 30}

configs:
  - {model: baseline, shape: edge}
  # The teacher. It finds short phrases well, and attaches each to the phrase just before it.
  - {name: class_edge, model: class_edge, tokens: segments}
  # Half of the grammars learn those attachments, and half the opposite ones.
  - {name: focused_pcfg, model: pcfg_ensemble, tokens: segments, teachers: [class_edge, high(class_edge)]}
  # The same again, as the field's protocol has it: nothing knows where punctuation stood.
  - {name: class_edge_no_punct, model: class_edge}
  - {name: focused_pcfg_no_punct, model: pcfg_ensemble, teachers: [class_edge_no_punct, high(class_edge_no_punct)]}

# Used when no data= is given.
generated:
  seeds: 3
  train: {steps: 100}
