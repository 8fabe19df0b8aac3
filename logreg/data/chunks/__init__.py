"""Data that is not held in this process's memory: large files, memory maps and Dask collections.

sources cuts such data into chunks, which a site (local or cluster) holds and visits, and rows presents them
to the solver as blocks. Only kinds is imported for an ordinary fit.
"""
