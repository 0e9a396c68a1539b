# An RBF machine on Nystroem features, so that time grows linearly with the rows.
_target_: sklearn.svm.LinearSVC
regressor: sklearn.svm.LinearSVR
encoding: kernel
C: 1.0
