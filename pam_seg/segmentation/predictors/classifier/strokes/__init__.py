"""A classifier that a few strokes can teach: kernel regression on pretrained features."""
