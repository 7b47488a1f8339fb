"""What tells foreground from background. Each gives a log-odds, and the model weighs them."""
