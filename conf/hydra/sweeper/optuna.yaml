# Searches the parameters of the extractor, the black box and the mitigation. Needs the optuna extra.
defaults:
  - sampler: tpe

n_trials: 20
n_jobs: 4        # the trials that are proposed together, and so can run at once
direction: null  # maximize or minimize; null is the objective's own
params: null
