_target_: rulelens.data.perturbations.correlated
strength: 0.6
