"""Check what the user brought, and make a population and decisions of it."""
