_target_: rulelens.data.load_dataset
name: loan
complete: true
columns: null
protected: null  # null is the usual column, with the usual two groups
unprivileged: null
privileged: null
subgroup: {Married: "No"}  # for perturbation=subgroup
