"""`rulelens study mitigation`: its code, its experiments and its page."""
