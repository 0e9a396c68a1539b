_target_: sklearn.linear_model.LogisticRegression
regressor: null
encoding: onehot
C: deprecated  # scikit-learn's value for unset. Use +blackbox.alpha, which is 1 / C and by default 1.
max_iter: 1000
