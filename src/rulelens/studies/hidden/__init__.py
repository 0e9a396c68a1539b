"""`rulelens study hidden`: its code and its page."""
