"""The checks of the extracted rules themselves."""
