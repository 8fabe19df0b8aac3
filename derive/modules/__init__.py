"""The modules of generated/, one writer for each kind."""
