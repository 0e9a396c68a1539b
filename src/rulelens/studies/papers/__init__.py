"""`rulelens reproduce`: both papers' published values, their experiments and their pages."""
