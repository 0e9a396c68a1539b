"""Sure rules: the agreement that they keep, and how many rows they leave undecided."""
