"""Segment many files into one folder, on threads or on a cluster."""
