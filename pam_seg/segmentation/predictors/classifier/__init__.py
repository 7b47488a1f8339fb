"""Segment without hints: classifiers of each pixel, taught by whole masks or by strokes."""
