import pytest

from logreg.data.files import DataFile, delimited, open_data


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a file, exactly as given."""

    def write(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write):
    """A file, or content for one, as {column: values}."""

    def read(content, columns=None, labels=(), like=None, **options):
        path = write(content) if isinstance(content, str | bytes) else content
        with open_data(DataFile(path, **options)) as source:
            return source.read(columns, labels, like).to_pydict()

    return read


@pytest.fixture
def small_blocks(monkeypatch):
    """A few lines to a chunk, so that evidence can come late in a small file."""
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 64)
    monkeypatch.setattr(delimited, "_HEAD_BYTES", 64)
