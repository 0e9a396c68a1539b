_target_: rulelens.extractors.ITER
step: 0.1
threshold: null
points: 1
features: 3
min_samples: 5
max_rules: null
