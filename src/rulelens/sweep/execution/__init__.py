"""Build each run's parts, fit its black box, and audit it."""
