"""The errors of compiled kernels, against mpmath's values of the stated likelihood."""
