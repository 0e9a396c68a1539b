# @package _global_
# False alarms: the protected column is shuffled before training.
skip: [errors]
hydra:
  sweeper:
    params:
      dataset: loan,adult,compas,german
      perturbation: shuffle
      blackbox: glob(*)
      seed: range(20)
