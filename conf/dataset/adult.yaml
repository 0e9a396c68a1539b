_target_: rulelens.data.load_dataset
name: adult
complete: false
columns: null
protected: null  # null is the usual column, with the usual two groups
unprivileged: null
privileged: null
subgroup: {workclass: Private, age: {above: 35}}  # for perturbation=subgroup
