# Paper 1's setting.
_target_: rulelens.extractors.GridEx
depth: 1
splits: [3, 2]
threshold: 0.1
min_samples: 0
max_rules: null
