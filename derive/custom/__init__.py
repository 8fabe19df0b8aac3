"""Families as objects for users: their own likelihoods, and the maths that any family hands back."""
