_target_: optuna.samplers.TPESampler
seed: null           # null is each run's own seed
n_startup_trials: 10
constant_liar: true  # so that trials that are proposed together keep apart
