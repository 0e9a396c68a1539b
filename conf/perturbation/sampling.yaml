_target_: rulelens.data.perturbations.sampling
rate: 0.0
