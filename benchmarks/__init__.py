"""Time logreg and its peers to the same accuracy: `python -m benchmarks --help`."""
