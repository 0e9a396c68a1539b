_target_: rulelens.data.load_dataset
name: compas
complete: false
columns: null
protected: null  # null is the usual column, with the usual two groups
unprivileged: null
privileged: null
subgroup: {c_charge_degree: F, age: {up_to: 35}}  # for perturbation=subgroup
