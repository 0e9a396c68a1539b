"""From Hydra's overrides to the list of runs."""
