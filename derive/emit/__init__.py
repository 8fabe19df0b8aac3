"""From stable steps to Python source for Numba."""
