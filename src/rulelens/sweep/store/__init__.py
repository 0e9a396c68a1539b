"""Where runs are kept: the sweep's folder, and MLflow as its mirror."""
