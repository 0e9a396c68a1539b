"""Rank a sweep's settings, and plot them."""
