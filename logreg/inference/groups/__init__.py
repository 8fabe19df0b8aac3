"""Inference for mixed, conditional and absorbed-factor models."""
