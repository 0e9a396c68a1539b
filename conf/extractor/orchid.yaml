_target_: rulelens.extractors.OrCHiD
method: cream
depth: 3
rule_cost: 0.01
max_rules: null
