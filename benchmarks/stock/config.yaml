defaults:
  - _self_
  - override hydra/launcher: joblib

rate: 0
depth: 2
max_rules: null
seed: 0
