_target_: rulelens.mitigation.ExponentiatedGradient
difference: 0.01
