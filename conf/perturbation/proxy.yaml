_target_: rulelens.data.perturbations.proxy
rate: 0.0
strength: 0.8
