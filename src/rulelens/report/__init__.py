"""Draws finished results as figures, terminal text and HTML. Computes nothing."""
