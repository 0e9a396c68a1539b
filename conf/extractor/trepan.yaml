_target_: rulelens.extractors.Trepan
max_rules: 8
depth: 4
max_tests: 3
min_samples: 1000
