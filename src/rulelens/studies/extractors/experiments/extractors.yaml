# @package _global_
# Every classification extractor, held to the same numbers of rules.
skip: [errors, calibration, like_for_like, subgroups]
hydra:
  sweeper:
    params:
      dataset: loan,adult,compas,german
      test_size: 0.25
      queries: 1000
      blackbox: random_forest,gradient_boosting
      blackbox.max_depth: 8
      extractor: glob(*,exclude=gridrex)
      extractor.depth: 3
      extractor.max_rules: 2,4,8
      seed: range(10)
