"""The first screen of a report: a grid of verdicts, and the few findings that matter most."""
