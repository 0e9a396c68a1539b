# @package _global_
# Every data set, rate and black box, with the papers' three extractors and RuleSearch.
hydra:
  sweeper:
    params:
      dataset: loan,adult,compas,german
      perturbation.rate: 0,0.28,0.56,0.83
      blackbox: glob(*)
      extractor: cart,gridex,creepy,rulesearch
      seed: range(5)
