# @package _global_
# Every regression extractor.
skip: [errors, calibration, like_for_like, subgroups]
hydra:
  sweeper:
    params:
      dataset: diabetes
      test_size: 0.25
      blackbox: random_forest,gradient_boosting
      extractor: glob(*,exclude=real)
      extractor.max_rules: 8
      seed: range(10)
