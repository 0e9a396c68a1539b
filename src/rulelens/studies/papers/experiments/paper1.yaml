# @package _global_
# Paper 1: Loan at four rates of injected bias, with the forest and the extractors at their defaults.
skip: [errors]
hydra:
  sweeper:
    params:
      perturbation.rate: 0,0.28,0.56,0.83
      extractor: cart,gridex,creepy
      seed: range(100)
