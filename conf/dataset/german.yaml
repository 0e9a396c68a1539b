_target_: rulelens.data.load_dataset
name: german
complete: false
columns: null
subgroup: {housing: rent}  # for perturbation=subgroup
