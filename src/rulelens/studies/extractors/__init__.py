"""`rulelens study extractors`: its code, its experiments and its page."""
