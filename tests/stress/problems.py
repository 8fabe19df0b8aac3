"""The problem for each seed. Of every ten, six are awkward, three are planted, and one is planted and large."""

from . import awkward, grouped, planted

GROUPED = range(100_000, 100_900)  # mixed, conditional and absorbed-factor models, as are all later seeds
WIDE = range(10_000, 10_400)  # paths on more columns than rows, and one in four with many classes


def is_large(seed):
    return seed in WIDE or (seed % 10 == 9 and seed < GROUPED.start)


def draw(seed):
    if seed >= GROUPED.start:
        return grouped.draw(seed)
    if seed in WIDE:
        return planted.draw(seed, True, "short-path" if seed % 4 else "many-classes")
    return planted.draw(seed, is_large(seed)) if seed % 10 in (3, 5, 7, 9) else awkward.draw(seed)
