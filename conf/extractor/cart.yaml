# Paper 1's setting. For a tree limited by its rule count alone, set depth to null.
_target_: rulelens.extractors.CART
depth: 2
max_rules: null
