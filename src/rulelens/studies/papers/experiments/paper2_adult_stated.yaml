# @package _global_
# Paper 2 on Adult, as its text states it: complete rows, and all 14 features as plain codes.
skip: [errors]
hydra:
  sweeper:
    params:
      dataset: adult
      dataset.complete: true
      test_size: 0.25
      queries: 1000
      blackbox: knn
      blackbox.encoding: ordinal
      blackbox.n_neighbors: 150
      blackbox.algorithm: kd_tree
      +blackbox.leaf_size: 80  # the same decisions as with the usual 30, and sooner
      extractor.depth: 4
      extractor.max_rules: 3
      seed: range(20)
