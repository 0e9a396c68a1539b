_target_: rulelens.extractors.RuleSearch
max_rules: 5
max_conditions: 4
m_of_n: false
tolerance: null
precision: null
min_samples: 12000
