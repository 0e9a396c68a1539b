# @package _global_
# Bias planted in a subgroup of Adult, or hidden behind a proxy.
skip: [errors]
hydra:
  sweeper:
    params:
      dataset: adult
      perturbation: subgroup,proxy
      perturbation.rate: 0.83
      perturbation.where: "{workclass:Private,age:{above:35}},{hours-per-week:{up_to:40},age:{up_to:50}}"
      blackbox: gradient_boosting,mlp,random_forest
      seed: range(20)
