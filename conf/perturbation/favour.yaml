_target_: rulelens.data.perturbations.favour
rate: 0.0
