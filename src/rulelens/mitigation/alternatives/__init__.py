"""The search for less discriminatory alternatives to a user's own classifier."""
