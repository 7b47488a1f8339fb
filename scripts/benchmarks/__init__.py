"""The sections of benchmark.py. Each takes the photos and yields the rows of a table."""
