import random

from clevercsv import Detector

from logreg.data.files.delimited import _plain_delimiter

NAMES = ["y", "x1", '"age"', "first name", "a.b", "", "é", "1", '"a,b"', "a;b"]
CELLS = ["1", "-0.5", "1e+3", "", "NA", '"b"', "New York", "2020-01-31", "1,5", "it's", '"', "a\\b", "7 8"]


def test_a_plain_file_gets_the_dialect_that_the_detector_finds():
    rng, n_plain = random.Random(0), 0
    for _ in range(600):
        delimiter, width, cells = rng.choice(",;\t|"), rng.randint(1, 5), rng.sample(CELLS, 3)
        lines = [rng.choices(NAMES, k=width), *(rng.choices(cells, k=width) for _ in range(rng.randint(3, 12)))]
        sample = "\n".join(map(delimiter.join, lines))
        if plain := _plain_delimiter(sample, ",;\t|"):
            n_plain += 1
            found = Detector().detect(sample, delimiters=list(",;\t| "))
            assert ((found and found.delimiter) or ",") == plain, sample
    assert n_plain > 40
