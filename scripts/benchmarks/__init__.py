"""Every figure of speed in the docs. A section takes the photos and yields the rows of a table."""
