_target_: rulelens.extractors.PEDRO
method: gridex
depth: 3
rule_cost: 0.01
max_rules: null
