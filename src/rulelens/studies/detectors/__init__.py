"""Which detector of bias finds which kind."""
