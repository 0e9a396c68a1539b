defaults:
  - _self_
  - dataset: loan
  - perturbation: flip
  - blackbox: random_forest
  - mitigation: none
  - extractor: cart
  - executor: local
  - experiment: null

seed: 0
test_size: 0.15
folds: null       # cross-validate, in place of test_size: a run for each fold
fold: null        # only this one of them, counted from 0
max_rows: null    # use a sample of a larger data set

groups: real      # or random, or correlated: deal the protected values out again, before any bias is planted
train_only: false # plant the bias in the training rows only; the checks then read the test rows only
hide: null        # hide the protected column from the black box; null leaves that to the perturbation

validation_size: 0.0  # a share of the rows that is held out of training, beside the test rows
objective: fidelity   # the metric to measure on them, which a search then optimises

queries: 70000    # the most rows times groups that the flip test asks about
extra_checks: []  # costly checks to add: all, or some of [calibration, like_for_like, subgroups]
skip: []          # checks to leave out, such as [errors]; they then have no metrics
report: false     # also save each run's report.html, and record every check

zip: []           # swept keys that vary together, such as [dataset, dataset.protected]
n_jobs: -1        # local workers; -1 is one per core
writers: 4        # processes that record runs, if MLflow is a server; a SQLite store takes one
output_dir: null  # outputs/EXPERIMENT, or outputs/default
compare: true     # compare the runs when a sweep ends
