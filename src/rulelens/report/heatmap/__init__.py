"""The rule-by-group heatmap: what share of each group each rule decides."""
