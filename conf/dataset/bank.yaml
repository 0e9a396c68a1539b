_target_: rulelens.data.load_dataset
name: bank
complete: false
columns: null
protected: null  # null is the usual column, with the usual two groups
unprivileged: null
privileged: null
