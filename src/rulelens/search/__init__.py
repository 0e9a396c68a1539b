"""The engine under the extractors, the audit's subgroups and fair rules: ranks, boxes, bins and searches."""
