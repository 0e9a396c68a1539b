"""Plan runs, execute them in batches, record them in a folder and in MLflow, and compare them."""

import logging

# Hydra logs an import that fails before it raises, and the user would be told twice.
logging.getLogger("hydra.utils").addHandler(logging.NullHandler())
