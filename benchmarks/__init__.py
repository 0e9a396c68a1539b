"""rulelens beside its peers, on one machine in one run. docs/benchmarks.md gives the method."""
