# @package _global_
# CReEPy: Gaussian components by error threshold.
hydra:
  sweeper:
    params:
      dataset: loan,adult,compas,german
      extractor: creepy
      extractor.components: 2,3,5
      extractor.threshold: 0.01,0.05,0.1,0.2
      seed: range(5)
