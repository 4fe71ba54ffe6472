"""Real servers under load, and their faults, for the tests and the benchmarks."""
