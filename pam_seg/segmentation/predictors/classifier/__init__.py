"""Segment without hints: two perceptrons over multi-scale features of each pixel."""
