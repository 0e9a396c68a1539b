_target_: sklearn.neighbors.KNeighborsClassifier
regressor: sklearn.neighbors.KNeighborsRegressor
encoding: standard
n_neighbors: 15
algorithm: brute  # with a dozen columns, faster than a tree
