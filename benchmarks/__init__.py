"""Measure bitmill beside its peers. `python -m benchmarks --help` lists the topics."""
