# @package _global_
# How often each method finds the bias in paper 1's forest, by the rate injected.
skip: [errors]
hydra:
  sweeper:
    params:
      perturbation.rate: 0,0.07,0.15,0.21,0.28,0.43,0.56
      extractor: cart,gridex,creepy
      seed: range(100)
