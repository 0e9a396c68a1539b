"""One module for each check. The audit runs all that it finds here."""
