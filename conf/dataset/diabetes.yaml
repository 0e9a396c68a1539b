_target_: rulelens.data.load_dataset
name: diabetes
complete: false
columns: null
