# @package _global_
# Every kind of bias, planted in the training rows of those controls. Each kind has a seed of its own.
zip: [[groups, hide], [perturbation, seed]]
max_rows: 5000
test_size: 0.4
train_only: true
extra_checks: all
metrics:
  harm: {_target_: rulelens.studies.detectors.scores.harm}
hydra:
  sweeper:
    params:
      dataset: loan,adult,compas,german,bank,credit,oulad,student,crime
      groups: random,correlated,correlated
      hide: false,false,true
      blackbox: gradient_boosting
      blackbox.max_iter: 50
      blackbox.max_depth: 4
      extractor: cart,gridex,creepy,rulesearch
      perturbation: flip,favour,noise,subgroup,intersection,proxy,joint_proxy,sampling,mismeasure
      seed: range(100,109)
      perturbation.rate: 0.2,0.4,0.8
      perturbation.where: "null"
      perturbation.opposite: true
