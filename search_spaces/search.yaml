description: A search over VG-NSL's 1-d variants, by agreement alone
model: vgnsl
seeds: 3
epochs: 9
search: {budget: 70}

configs:
  - dim: 1
    setting: hi_fasttext_noimgnorm
    score: choice(ws, m, mhi)
    combine: choice(mean, max)
    margin: uniform(0.1, 0.4)
    train.learning_rate: loguniform(2e-4, 5e-3)
