"""The problem for each seed. Of every ten, six are awkward, three are planted, and one is planted and large."""

from . import awkward, planted


def is_large(seed):
    return seed % 10 == 9


def draw(seed):
    return planted.draw(seed, is_large(seed)) if seed % 10 in (3, 5, 7, 9) else awkward.draw(seed)
