"""The inputs of a command: files, folders, globs and tables in memory."""

import glob
import hashlib
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from knnbatch.errors import KnnbatchError
from knnbatch.threads import cores, in_order

_HASH_BLOCK = 4 << 20
_HASH_ROWS = 1 << 16
_UNFINISHED = (
    *(".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".download", ".opdownload"),
    *(".swp", ".lock", ".crc", "~", ":zone.identifier"),
)
_SYSTEM_FILES = (
    "thumbs.db",
    "desktop.ini",
    "icon\r",
    "__macosx",
    "_success",
    "_metadata",
    "_common_metadata",
)


class UnreadableInput(KnnbatchError):
    """A refusal that names the input's path already."""


def is_temporary(name: str) -> bool:
    """Whether a file of this name is hidden, a lock, a transfer in progress or the system's own."""
    name = name.lower()
    return name.startswith((".", "~$")) or name.endswith(_UNFINISHED) or name in _SYSTEM_FILES


@contextmanager
def input_errors(name: object) -> Iterator[None]:
    """Turns the system's refusal to read an input into ours."""
    try:
        yield
    except FileNotFoundError:
        raise UnreadableInput(f"{name} does not exist. Check the name and the folder.") from None
    except OSError as error:
        raise UnreadableInput(
            f"{name} cannot be read: {error.strerror or error}. Check the file and its permissions."
        ) from None


class Source:
    """One file, or one table in memory. An input that was not found is a source whose use raises."""

    def __init__(self, path: Path | None, table: Any = None, fault: str | None = None) -> None:
        self.path = path
        self.name = "table" if path is None else os.fsencode(path.name).decode(errors="replace")
        self._table = table
        self._fault = fault
        self._hash: str | None = None

    def __repr__(self) -> str:
        return f"Source({self.path or self.name})"

    def signature(self) -> tuple[int, ...]:
        """What changes when the file is written to or replaced. The size comes first."""
        if self._fault:
            raise KnnbatchError(self._fault)
        if self.path is None:
            return ()
        with input_errors(self.path):
            status = self.path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise KnnbatchError(f"{self.path} is not a regular file. Save its rows to a file and name that.")
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino

    def content_hash(self) -> str:
        """SHA-256 over the SHA-256 of each block, so that threads share the work."""
        if self._hash is None:
            signature = self.signature()
            if self.path is None:
                digests = _table_digests(self.table())
            else:
                starts = range(0, signature[0], _HASH_BLOCK)
                digests = in_order(self._block_digest, starts, max(1, min(cores(), len(starts))))
            self._hash = hashlib.sha256(b"".join(digests)).hexdigest()
        return self._hash

    def _block_digest(self, start: int) -> bytes:
        assert self.path is not None
        return hashlib.sha256(read_bytes(self.path, start, _HASH_BLOCK)).digest()

    def table(self) -> Any:
        """The Arrow table of a source in memory. A stream is read once, and kept."""
        import pyarrow as pa

        if not isinstance(self._table, pa.Table):
            try:
                self._table = pa.table(_with_plain_columns(self._table))
            except (pa.ArrowException, ValueError, TypeError) as error:
                raise KnnbatchError(
                    f"The table cannot be read: {error}. Give each column one name and one type."
                ) from None
        return self._table


def read_bytes(path: Path, start: int, size: int) -> bytes:
    with input_errors(path), path.open("rb") as file:
        file.seek(start)
        return file.read(size)


def _with_plain_columns(table: Any) -> Any:
    """Arrow refuses a pandas column that mixes numbers with words, so such columns go as text."""
    if not type(table).__module__.startswith("pandas") or not hasattr(table, "columns"):
        return table
    table = table.astype({name: "string" for name, kind in table.dtypes.items() if kind == "object"})
    return table if any(table.index.names) else table.reset_index(drop=True)


def _table_digests(table: Any) -> Iterator[bytes]:
    """Digests of the values alone: how a table is chunked or sliced in memory changes nothing."""
    import numpy as np
    import pyarrow as pa

    from knnbatch.reading import arrays

    yield repr([(field.name, str(field.type)) for field in table.schema]).encode()
    for start in range(0, table.num_rows, _HASH_ROWS):
        for column in map(arrays.joined, table.slice(start, _HASH_ROWS).columns):
            present = arrays.flags(column.is_valid())
            digest = hashlib.sha256(np.packbits(present).data)
            if column.type in (pa.float64(), pa.int64()):
                digest.update(arrays.numbers_of(column, np.int64, 0).data)
            else:
                for held in arrays.bytes_of(arrays.as_text(column).drop_null()):
                    digest.update(held.data)
            yield digest.digest()


def gather(inputs: Any) -> list[Source]:
    """The sources that one input, or several, stand for."""
    if isinstance(inputs, str | os.PathLike):
        return _files(Path(inputs)) if os.fspath(inputs) else [Source(None, fault="A file's name is empty.")]
    if hasattr(inputs, "__arrow_c_stream__"):
        return [Source(None, inputs)]
    if isinstance(inputs, Iterable) and not isinstance(inputs, bytes | dict) and not hasattr(inputs, "read"):
        return [source for one in inputs for source in gather(one)]
    raise KnnbatchError(
        f"A {type(inputs).__name__} cannot be read. Give a path, an Arrow table or a DataFrame."
    )


def _files(given: Path) -> list[Source]:
    if not os.path.lexists(given):
        given = Path(os.path.expanduser(given))  # noqa: PTH111 (Path.expanduser raises on "~$lock.xlsx")
    path = given.absolute()
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where it may not look)
        return _folder(path) or [Source(path, fault=f"The folder {given} holds no files to read.")]
    if os.path.lexists(path) or not glob.has_magic(str(given)):
        return [Source(path)]
    # The folders that exist are names, even with brackets in them.
    root = next(parent for parent in path.parents if os.path.lexists(parent))
    pattern = str(path.relative_to(root))
    matches = sorted(root / match for match in glob.glob(pattern, root_dir=root, recursive=True))  # noqa: PTH207
    found = {source.path: source for match in matches for source in _entry(match)}
    return list(found.values()) or [Source(path, fault=f"No file matches {given}. Check the pattern.")]


def _folder(path: Path) -> list[Source]:
    try:
        with input_errors(path):
            entries = sorted(path.iterdir())
    except KnnbatchError as error:
        return [Source(path, fault=str(error))]
    # A link to a folder is not followed: it can lead in a circle.
    return [
        source
        for entry in entries
        if not (os.path.islink(entry) and os.path.isdir(entry))  # noqa: PTH112, PTH114
        for source in _entry(entry)
    ]


def _entry(path: Path) -> list[Source]:
    if is_temporary(path.name) or os.path.lexists(path / "knnbatch.toml"):  # a workspace is no input
        return []
    return _folder(path) if os.path.isdir(path) else [Source(path)]  # noqa: PTH112
