"""How samples vary: the features of a case, a model of the noise, and its draws."""
