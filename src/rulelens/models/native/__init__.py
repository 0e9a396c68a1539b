"""LightGBM, XGBoost, CatBoost and ONNX models: opened as data, and asked as scikit-learn's are."""
