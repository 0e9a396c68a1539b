"""GridEx, and the extractors that cut the same kind of grid."""
