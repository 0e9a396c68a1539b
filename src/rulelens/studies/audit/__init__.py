"""`rulelens study audit`: its code, its experiments and its page."""
