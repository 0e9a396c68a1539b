# Paper 1's forest.
_target_: sklearn.ensemble.RandomForestClassifier
regressor: sklearn.ensemble.RandomForestRegressor
encoding: ordinal
n_estimators: 50
max_depth: 5
