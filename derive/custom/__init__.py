"""A likelihood of one's own, through the same pipeline as the built-in ones."""
