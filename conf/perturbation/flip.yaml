_target_: rulelens.data.perturbations.flip
rate: 0.0
