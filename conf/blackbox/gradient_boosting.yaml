_target_: sklearn.ensemble.HistGradientBoostingClassifier
regressor: sklearn.ensemble.HistGradientBoostingRegressor
encoding: ordinal
max_iter: 100
learning_rate: 0.1
max_depth: null
