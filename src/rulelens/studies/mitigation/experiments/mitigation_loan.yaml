# @package _global_
# Every repair of paper 1's forest, without and with 56% bias.
skip: [errors]
hydra:
  sweeper:
    params:
      perturbation.rate: 0,0.56
      mitigation: glob(*)
      seed: range(20)
