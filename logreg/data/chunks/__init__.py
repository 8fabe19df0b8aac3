"""Data that is not held in this process's memory: large files, memory maps and Dask collections.

sources cuts such data into pieces, which a site (local or cluster) holds and visits. An ordinary fit imports only
kinds, and pieces for the case of one piece in memory.
"""
