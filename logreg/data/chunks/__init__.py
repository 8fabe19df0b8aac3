"""Data that is not held in this process's memory: large files, memory maps and Dask collections.

sources cuts such data into chunks, which a site (local or cluster) holds and visits. Only kinds and pieces, which
has the case of data in memory, are imported for an ordinary fit.
"""
