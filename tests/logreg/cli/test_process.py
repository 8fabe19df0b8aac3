import gzip
import os
import signal
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import pytest

LOGREG = [sys.executable, "-m", "logreg"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals")


def test_help_shows_examples_and_imports_no_library():
    result = subprocess.run([sys.executable, "-X", "importtime", *LOGREG[1:], "--help"], capture_output=True)
    assert b"logreg fit admissions.csv" in result.stdout
    assert b"numpy" not in result.stderr


def test_a_compressed_pipe_gives_the_files_result(ok):
    piped = gzip.compress(Path("data.csv").read_bytes())
    result = subprocess.run([*LOGREG, "fit", "-", "y ~ x"], input=piped, capture_output=True, check=True)
    assert result.stdout.decode().splitlines() == ok("fit", "data.csv", "y ~ x").splitlines()


@posix
def test_a_reader_that_leaves_early_gets_no_complaint(ok):
    ok("fit", "data.csv", "y ~ x", "--save", "m.json")
    with subprocess.Popen([*LOGREG, "predict", "m.json", "data.csv"], stdout=PIPE, stderr=PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@posix
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 143)])
def test_a_signal_leaves_no_temporary_file(tmp_path, name, status):
    with subprocess.Popen(
        [*LOGREG, "fit", "-"],
        stdin=PIPE,
        stderr=PIPE,
        env={**os.environ, "TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as process:
        process.stdin.write(b"1,2\n" * 200_000)  # more than a pipe holds, so the copy has begun
        process.stdin.flush()
        assert list(tmp_path.iterdir())
        process.send_signal(getattr(signal, name))
        assert b"Traceback" not in process.communicate()[1]
        assert process.returncode == status
    assert not list(tmp_path.iterdir())
