"""Images before any hint: checks, colours, grids and windows."""
