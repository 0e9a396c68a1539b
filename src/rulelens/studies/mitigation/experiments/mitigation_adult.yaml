# @package _global_
# Every repair of gradient boosting on Adult.
skip: [errors]
hydra:
  sweeper:
    params:
      dataset: adult
      test_size: 0.25
      queries: 10000
      blackbox: gradient_boosting
      mitigation: glob(*)
      mitigation.difference: 0.02
      seed: range(20)
