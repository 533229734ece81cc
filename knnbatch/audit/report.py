"""`report`: one self-contained HTML file."""

from html import escape
from pathlib import Path

from knnbatch.nightly.status import status
from knnbatch.store.files import write_atomically
from knnbatch.store.layout import Layout


def write_report(layout: Layout, path: Path) -> Path:
    write_atomically(path, f"<!doctype html><meta charset=utf-8><pre>{escape(str(status(layout)))}</pre>")
    return path
