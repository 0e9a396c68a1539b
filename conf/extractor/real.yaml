_target_: rulelens.extractors.REAL
bins: 8
queries: 10000
max_rules: 100
