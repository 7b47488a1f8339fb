"""The cascade: small perceptrons over superpixels, then over the cells along the outline."""
