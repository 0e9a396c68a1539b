"""`rulelens study lists`: its code and its page."""
