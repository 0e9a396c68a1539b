_target_: rulelens.mitigation.RejectOption
min_ratio: 0.8
