# @package _global_
# GridEx: splits by depth.
hydra:
  sweeper:
    params:
      dataset: loan,adult,compas,german
      extractor: gridex
      extractor.splits: "[2,2],[3,2],[4,3],[3,3,2]"
      extractor.depth: 1,2,3
      seed: range(5)
