"""From an image and its hints to the cues of an energy, and to its noise."""
