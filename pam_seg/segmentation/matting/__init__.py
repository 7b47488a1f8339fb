"""Soft edges for cut-outs: how much of each pixel is the object, and in which colour."""
