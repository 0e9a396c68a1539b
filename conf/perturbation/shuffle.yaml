_target_: rulelens.data.perturbations.shuffle
