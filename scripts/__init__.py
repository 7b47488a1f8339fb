"""What makes the shipped weights and the docs' figures. Run each by `python -m`, from the root."""
