"""Damage files of every format at random. Each must give a table or a ValueError, within caps on time and memory.

Usage: python fuzz.py FIRST_SEED COUNT
"""

import bz2
import faulthandler
import gzip
import io
import lzma
import random
import re
import resource
import signal
import sys
import tempfile
import traceback
import zipfile
from collections import Counter
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa

from logreg.files import DataFile, open_data

CPU_SECONDS, MEMORY_BYTES = 20, 3 << 30
SNIPPETS = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"#',-.:;\\e|019\x85\xff"),
    *(b" \n", b"\r\n", b'\\"', b"\\N", b"NA", b"1e999", b"nan", b"Total", b"1,234", b"99999999999", b" 0:1", b"qid:"),
    *("é\u0301".encode(), "\u2028".encode(), "٣".encode(), b"\xef\xbb\xbf", b"\xff\xfe", b"PAR1", b"PK\3\4"),
]
OPTIONS = {
    "delimiter": ",; \t",
    "decimal": ".,",
    "header": [True, False],
    "skip": [0, 2, 10**12],
    "encoding": ["utf-16", "shift_jis", "utf-7"],
    "missing": ["", [1], {"g": "a"}],
    "zero_based": [True, False],
}


def archive(members):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in members.items():
            file.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return sink.getvalue()


def ods(frame):
    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
        return f'<table:table-cell table:number-columns-repeated="1" office:value-type="float" office:value="{value}"/>'

    rows = ("".join(map(cell, row)) for row in [list(frame), *frame.to_numpy().tolist()])
    table = "".join(f'<table:table-row table:number-rows-repeated="1">{row}</table:table-row>' for row in rows)
    return {
        "mimetype": b"application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": b"<manifest:manifest/>",
        "content.xml": f'<table:table table:name="a">{table}</table:table>'.encode(),
    }


def samples():
    """Clean files, as bytes or as the members of an archive."""
    frame = pd.DataFrame({"x": [1.5, -2.25, 1000.0, 4.0] * 3, "g": ["a", "b, c", 'd"', "é"] * 3, "y": [0, 1, 1] * 4})
    book, sink = openpyxl.Workbook(), io.BytesIO()
    for row in [list(frame), *frame.to_numpy().tolist()]:
        book.active.append(row)
    book.save(sink)
    with zipfile.ZipFile(sink) as file:
        xlsx = {name: file.read(name) for name in file.namelist() if not name.startswith("docProps")}
    typed = frame.assign(
        o=pd.Categorical(frame.g, ordered=True), k=pd.Categorical(frame.y), d=Decimal("1.5"), t=pd.Timestamp(0)
    )
    return [
        frame.to_csv().encode(),
        ("Title\n\n" + frame.to_csv(index=False, sep=";", decimal=",")).encode("cp1252"),
        frame.to_csv(index=False, sep="\t").encode("utf-16"),
        frame.to_csv(index=False, header=False, sep=" ", doublequote=False, escapechar="\\", quoting=2).encode(),
        b"# note\n1 1:0.5 3:2\n0 2:1\n-1 qid:3 1:1e-3 12:4\n" * 3,
        typed.to_parquet(compression=None),
        frame.to_parquet(use_dictionary=False),
        xlsx,
        ods(frame),
    ]


def damaged(content, rng):
    if isinstance(content, dict):
        name = rng.choice([*content, *[name for name in content if re.search("sheet1|content|Strings", name)] * 4])
        return archive({**content, name: damaged(content[name], rng)})
    content = bytearray(content)
    for _ in range(rng.choice([0, 1, 1, 2, 5])):
        at, snippet = rng.choice([0, *[rng.randrange(len(content) + 1)] * 9]), rng.choice(SNIPPETS)
        match rng.randrange(6):
            case 0:
                content[at : at + 1] = rng.randbytes(1)
            case 1:
                content[at : at + len(snippet)] = snippet
            case 2:
                del content[at : at + rng.choice([1, 10, 10**6])]
            case 3:
                content[at:at] = snippet * rng.choice([1, 1, 1, 2, 40, 30_000])
            case 4:
                content[at:at] = content[at : at + rng.randrange(1, 30)] * rng.choice([1, 50, 2000])
            case 5 if numbers := list(re.finditer(rb"\d+", content)):
                start, end = rng.choice(numbers).span()
                content = content[:start] + b"%d" % rng.choice([0, 10**6, 33 * 10**6, 2**32 - 1, 2**64]) + content[end:]
    return bytes(content)


PACKINGS = [
    lambda content: gzip.compress(content, mtime=0),
    bz2.compress,
    lambda content: lzma.compress(content, preset=0),
    lambda content: pa.compress(content, "zstd", asbytes=True),
    lambda content: archive({"data": content}),
]


def read(path, rng):
    options = {name: rng.choice(values) for name, values in OPTIONS.items() if rng.random() < 0.04}
    with open_data(DataFile(path, **options)) as source:
        names = source.names[:50]
        if source.is_sparse:
            source.sparse(source.sparse()[2], by_position=rng.random() < 0.5)
        like = {name: rng.choice([None, ["a"], [2**60]]) for name in names} if rng.random() < 0.2 else None
        source.read(names, labels=names * (rng.random() < 0.5), like=like).validate(full=True)
        list(source.verbatim(names))


def out_of_time(*_):
    raise SystemExit("out of time")


def main(first, count):
    faulthandler.enable()
    signal.signal(signal.SIGPROF, out_of_time)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    clean, outcomes = samples(), Counter()
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first, first + count):
            print("seed", seed, flush=True)  # the last one printed is that of a crash
            rng = random.Random(seed)
            content = damaged(rng.choice(clean), rng)
            if rng.random() < 0.2:
                content = damaged(rng.choice(PACKINGS)(content), rng)
            (path := Path(folder, "data")).write_bytes(content)
            signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
            faulthandler.dump_traceback_later(15 * CPU_SECONDS, exit=True)  # a signal cannot stop a library's own loop
            try:
                read(path, rng)
                outcomes["read"] += 1
            except BaseException as error:
                # A subclass is a library's, whose message names neither the file nor the way out.
                outcomes["refused" if type(error) is ValueError else "failed"] += 1
                if type(error) is not ValueError:
                    print(f"FAILED {seed}:", traceback.format_exc(-3)[-700:], file=sys.stderr)
    print(dict(outcomes))
    return bool(outcomes["failed"]) or min(outcomes["read"], outcomes["refused"]) < count // 5


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
