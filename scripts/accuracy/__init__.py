"""Every figure of accuracy in the docs."""
