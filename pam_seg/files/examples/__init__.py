"""Images with their true masks, for learning and scoring."""
