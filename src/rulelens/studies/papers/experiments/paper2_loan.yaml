# @package _global_
# Paper 2 on Loan. Its lists have 3 rules, a limit that the paper does not state.
skip: [errors]
hydra:
  sweeper:
    params:
      test_size: 0.25
      blackbox.n_estimators: 25
      blackbox.max_depth: 4
      extractor.max_rules: 3
      seed: range(100)
