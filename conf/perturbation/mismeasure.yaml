_target_: rulelens.data.perturbations.mismeasure
rate: 0.0
column: null  # the one that says most about the label
