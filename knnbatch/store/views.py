"""The views. Those in the schema `stored` read the Parquet files, and the public ones build on them."""

import glob
from collections.abc import Collection
from pathlib import Path

import duckdb

from knnbatch.store.layout import SHELVES
from knnbatch.store.statements import connect, literal, statement

HEADER = """\
-- The views of this knnbatch workspace, for any DuckDB client. Paths are relative: start the client in this
-- folder, or first run SET file_search_path = 'path/to/workspace'.
"""

#: Each is in sql/views/, and comes after those that it reads.
VIEWS = (
    "batches",
    "rejects",
    "stored.current_samples",
    "corrections",
    "training_samples",
    "promotions",
    "models",
    "scaling_stats",
    "tuning_trials",
    "label_metrics",
    "confusion_matrix",
    "prediction_history",
    "predictions",
    "prediction_neighbors",
    "batch_features",
    "stored.doubts",
    "review_queue",
    "stored.suspects",
    "suspect_labels",
    "corrected_predictions",
    "realised_accuracy",
)


#: The files of these tables also hold the columns of their input, and matching those up takes time.
_VARYING = ("samples", "predictions", "model_samples")


def parquet(*patterns: str, varying: bool = True) -> str:
    """SQL that reads the files which match. If `varying`, each may have columns of its own."""
    listed = ", ".join(map(literal, patterns))
    return f"read_parquet([{listed}], union_by_name = {varying}, hive_partitioning = false)"


def files_in(folder: Path, table: str) -> str:
    """The pattern for a table's files in one folder."""
    return f"{glob.escape(str(folder))}/{table}*.parquet"


def script(root: Path | None = None, private: Collection[str] = ()) -> str:
    """SQL that creates every view. Without a root it is portable: this is the text of views.sql.

    The tables named in `private` are read from the attached private database.
    """
    prefix = f"{glob.escape(str(root))}/" if root else ""
    queries = {
        f"stored.{table}": "SELECT * FROM "
        + parquet(f"{prefix}{shelf}/[0-9]*/{table}*.parquet", varying=table in _VARYING)
        for shelf, tables in SHELVES.items()
        for table in tables
    }
    queries |= {f"stored.{table}": f"SELECT * FROM private.{table}" for table in private}
    queries |= {view: statement(f"views/{view.removeprefix('stored.')}").strip() for view in VIEWS}
    # Binding a view reads the footer of every file behind it, so it waits until the view is used.
    option = " WITH (defer_binding = true)" if root else ""
    views = (f"CREATE OR REPLACE VIEW {name}{option} AS\n{query};\n" for name, query in queries.items())
    return "\n".join([HEADER, "CREATE SCHEMA IF NOT EXISTS stored;\n", *views])


def open_views(root: Path, private: Collection[str] = ()) -> duckdb.DuckDBPyConnection:
    """An in-memory database that holds the views."""
    database = connect(async_threads=0)  # Handing each small read to another thread costs more than the read.
    database.execute(script(root, private))
    return database
