_target_: optuna.samplers.RandomSampler
seed: null  # null is each run's own seed
