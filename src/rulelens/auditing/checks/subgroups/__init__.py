"""Subgroups, as short confirmed rules: where a group is worse off, and where the model errs."""
