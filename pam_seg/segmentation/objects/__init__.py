"""Several objects in one image, and their measurements: a layer above the binary cut."""
