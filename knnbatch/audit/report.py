"""`report`: one self-contained HTML file. It reads only what is published, and never waits for a writer."""

import shlex
from datetime import datetime
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
from jinja2 import Environment, FunctionLoader, StrictUndefined

from knnbatch.audit import findings
from knnbatch.audit.excerpt import Excerpt
from knnbatch.audit.pictures import pictures
from knnbatch.audit.quality import quality
from knnbatch.audit.specimens import Specimens
from knnbatch.errors import KnnbatchError, PassingError
from knnbatch.model.trained import spec_of
from knnbatch.nightly.status import status
from knnbatch.store.files import move_synced
from knnbatch.store.layout import Layout
from knnbatch.store.schemas import now


def write_report(
    layout: Layout, views: duckdb.DuckDBPyConnection, path: Path, drafts: Path | None = None
) -> Path:
    """Replace the file at `path` in one step. The views are used up: it redefines them."""
    path = path.expanduser()
    try:
        target = _target(path)
    except (OSError, RuntimeError) as error:
        raise KnnbatchError(f"The report cannot go to {path}: {error}. Name another file.") from error
    page = _templates().get_template("report.html").render(contents(layout, views))
    try:
        with TemporaryDirectory(prefix=".report-", dir=drafts or target.parent) as folder:
            draft = Path(folder, "draft")
            draft.write_text(page, encoding="utf-8", errors="replace")
            move_synced(draft, target)
    except OSError as error:
        raise PassingError(
            f"The report could not be written to {path}: {error.strerror}. Mend that, or name another file."
        ) from error
    return path


def contents(layout: Layout, views: duckdb.DuckDBPyConnection) -> dict[str, Any]:
    """All that the page shows."""
    excerpt = Excerpt(layout, views)
    models = excerpt.query("FROM models ORDER BY is_live DESC, model_version DESC LIMIT 1")
    model, batches = next(iter(models), None), findings.recent_batches(excerpt)
    specimens = Specimens.of_model(excerpt, model) if model else Specimens.untrained(excerpt)
    return {
        "written_at": now(),
        "name": layout.root.name,
        "workspace": shlex.quote(str(layout.root)),
        "status": status(layout, views),
        "totals": excerpt.totals,
        "recent": excerpt.recent,
        "batches": batches,
        "model": model and model | {"settings": str(spec_of(model))},
        "voters": len(specimens) if specimens and not specimens.is_whole else None,
        "pictures": specimens and pictures(excerpt, specimens),
        "quality": model and specimens and quality(excerpt, model, specimens),
        "rejects": findings.rejects(excerpt, batches),
        "doubts": findings.doubts(excerpt),
        "suspects": findings.suspects(excerpt),
        "corrected": findings.corrected(excerpt),
        "realised": findings.realised(excerpt),
    }


def _target(path: Path) -> Path:
    target = path.resolve()
    if target.is_dir():
        fault = f"it is a folder. Name a file, such as {path / 'report.html'}"
    elif not target.parent.is_dir():
        fault = f"there is no folder {target.parent}. Make it, or name a file in another"
    elif path.exists() and not path.is_file():
        fault = "it is not an ordinary file. Name one, such as report.html"
    elif target.exists() and target.suffix.lower() not in (".html", ".htm") and _holds_data(target):
        fault = "that would overwrite a file that is no web page. Name one that ends in .html"
    else:
        return target
    raise KnnbatchError(f"The report cannot go to {path}: {fault}.")


def _holds_data(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(15).lower() not in (b"", b"<!doctype html>")


def _templates() -> Environment:
    templates = Environment(
        loader=FunctionLoader(lambda name: files("knnbatch.audit").joinpath(name).read_text("utf-8")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(number=_number, percent=_percent, when=_when, counted=_counted, short=_short)
    return templates


def _number(value: int | None) -> str:
    return "–" if value is None else f"{value:,}"


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def _when(time: datetime | None) -> str:
    return time.astimezone().strftime("%Y-%m-%d %H:%M") if time else "none yet"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('ch') else 's'}"


def _short(text: str | None, length: int = 80) -> str:
    return "–" if text is None else text if len(text) <= length else text[: length - 1] + "…"
