description: Trees that need no training
model: baseline
seeds: 5
configs:
  - shape: [left_branching, right_branching, balanced, random, right_branching_punctuation, edge]
