# @package _global_
# Paper 2 on Adult, as inferred from its figures: all rows, and six standardised features.
skip: [errors]
hydra:
  sweeper:
    params:
      dataset: adult
      dataset.columns: "[age,education-num,race,sex,capital-gain,hours-per-week]"
      test_size: 0.25
      queries: 1000
      blackbox: knn
      blackbox.n_neighbors: 150
      blackbox.algorithm: kd_tree
      extractor.depth: 4
      extractor.max_rules: 3
      seed: range(20)
