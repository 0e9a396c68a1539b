"""Load a black box, find out what it declares about its inputs, and ask it for decisions."""
