_target_: rulelens.extractors.HEx
depth: 2
splits: [3, 2]
threshold: 0.1
min_samples: 0
max_rules: null
