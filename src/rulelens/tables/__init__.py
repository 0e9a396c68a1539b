"""Read tables from files, tell what their columns hold, tidy their spelling, and sort their rows into groups."""
