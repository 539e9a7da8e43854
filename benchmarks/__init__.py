"""Timings and comparisons with other forecasters. Run `python -m benchmarks --help`."""
