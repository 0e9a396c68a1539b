_target_: rulelens.extractors.GridREx
depth: 1
splits: [3, 2]
threshold: 0.1
min_samples: 0
max_rules: null
