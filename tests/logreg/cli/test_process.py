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


def with_room(size, *argv, unbuffered="1", **streams):
    """Run the command where no file may grow beyond `size` bytes."""
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    environment = {**os.environ, "PYTHONUNBUFFERED": unbuffered}
    return subprocess.run([*LOGREG, *argv], env=environment, preexec_fn=limit, **{"stderr": PIPE, **streams})


@posix
@pytest.mark.parametrize(
    ("argv", "unbuffered"),
    [
        (["predict", "m.json", "data.csv"], "1"),
        (["predict", "m.json", "data.csv", "-o", "old.csv"], "1"),
        (["fit", "data.csv", "y ~ x"], "1"),
        (["fit", "data.csv", "y ~ x", "--save", "old.csv"], ""),
        (["fit", "--help"], "1"),
        (["fit", "--help"], ""),
    ],
)
def test_a_full_disk_is_an_error_that_leaves_every_file_as_it_was(ok, argv, unbuffered):
    ok("fit", "data.csv", "y ~ x", "--save", "m.json")
    for name in ("log", "old.csv"):
        Path(name).write_text("earlier\n")
    with open("log", "a") as log:
        result = with_room(100, *argv, unbuffered=unbuffered, stdout=log)
    assert (result.returncode, result.stderr.count(b"\n")) == (1, 1), result.stderr
    assert b"too large" in result.stderr
    assert Path("log").read_text() == Path("old.csv").read_text() == "earlier\n"
    assert sorted(os.listdir()) == ["data.csv", "log", "m.json", "old.csv"]


@posix
def test_the_status_is_1_even_if_the_error_cannot_be_written(tmp_path):
    with open(tmp_path / "log", "w") as log:
        assert with_room(0, "--version", unbuffered="", stdout=log, stderr=log).returncode == 1
