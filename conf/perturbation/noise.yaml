_target_: rulelens.data.perturbations.noise
rate: 0.0
