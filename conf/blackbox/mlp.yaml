_target_: sklearn.neural_network.MLPClassifier
regressor: sklearn.neural_network.MLPRegressor
encoding: onehot
hidden_layer_sizes: [32]
learning_rate_init: 0.01
alpha: 0.1
tol: 0.001
max_iter: 200
