# Random search.
defaults:
  - optuna
  - override sampler: random
