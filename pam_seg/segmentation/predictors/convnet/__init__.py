"""The small convolutional network that ships in the package."""
