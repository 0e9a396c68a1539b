# @package _global_
# The same as audit_power, for RuleSearch and for a CART as deep as the forest's own trees.
skip: [errors]
hydra:
  sweeper:
    params:
      perturbation.rate: 0,0.07,0.15,0.21,0.28,0.43,0.56
      extractor: cart,rulesearch
      extractor.depth: 5
      seed: range(100)
