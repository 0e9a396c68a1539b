# @package _global_
# Black boxes with no bias to find, by which each detector is held to 5% false alarms.
zip: [groups, hide]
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
      seed: range(20)
