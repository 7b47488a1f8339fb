"""Find the files that lie over an image, and read them as hints."""
