"""What reproduces the shipped network and models."""
