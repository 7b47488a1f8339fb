"""Write results into a folder."""
