"""All that touches Numba's internals: compiling, the cache, vector instructions and calls by address."""
