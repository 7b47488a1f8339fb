"""Measure a model against the truth."""
