"""The flip test: ask a black box about the same people as members of each group."""
