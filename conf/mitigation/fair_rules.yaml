_target_: rulelens.mitigation.FairRules
min_ratio: 0.8
max_rules: 8
max_conditions: 3
