"""What the report says about recent rows: rejects, doubts, suspects, corrections and late labels."""

import math
from typing import Any

from knnbatch.audit.excerpt import RECENT_BATCHES, Excerpt, Record

#: The most rows of any list.
_TOP = 6
#: Labels come late, so realised accuracy looks further back. It draws about this many of the predictions.
_JUDGED_BATCHES, _JUDGED_ROWS = 100, 500_000


def recent_batches(excerpt: Excerpt) -> list[Record]:
    return excerpt.query(f"FROM batches ORDER BY entry DESC LIMIT {RECENT_BATCHES}")


def rejects(excerpt: Excerpt, batches: list[Record]) -> dict[str, Any]:
    """Those of the current batches among `batches`. A file that is held or has failed is in the status."""
    faulty = [batch for batch in batches if batch["state"] == "published" and batch["rows_rejected"]]
    excerpt.narrow("rejects", (batch["entry"] for batch in faulty))
    count = sum(batch["rows_rejected"] for batch in faulty)
    return {"count": count, "top": excerpt.rows("rejects", limit=_TOP) if count else []}


def doubts(excerpt: Excerpt) -> dict[str, Any]:
    """The review queue of the recent predictions: its counts by reason, and its top."""
    excerpt.narrow("predictions", excerpt.recent.entries)
    reasons = excerpt.rows("doubts", limit=_TOP)
    queue = [(tuple(key[-2:]), one["reason"]) for one in reasons for key in one["first"]][:_TOP]
    top = []
    if queue:
        places = ", ".join(str(place) for place, _ in queue)
        rows = excerpt.rows("scored_row", places=places, rows=", ".join(str(row) for (_, row), _ in queue))
        named = {(row["batch_id"], row["source_row"]): row for row in rows}
        top = [{**named[place], "reason": reason} for place, reason in queue]
    return {"counts": {one["reason"]: one["count"] for one in reasons}, "top": top}


def suspects(excerpt: Excerpt) -> list[Record]:
    newest = excerpt.column("SELECT model_version FROM models ORDER BY 1 DESC LIMIT 1")
    excerpt.narrow("reviews", newest)
    return excerpt.rows("suspects", limit=_TOP)


def corrected(excerpt: Excerpt) -> list[Record]:
    """The corrections that touch recent predictions."""
    if not excerpt.column("SELECT 1 FROM corrections LIMIT 1"):
        return []
    excerpt.narrow("predictions", excerpt.recent.entries)
    excerpt.narrow("model_samples", excerpt.recent.versions)
    return excerpt.rows("corrected", limit=_TOP)


def realised(excerpt: Excerpt) -> dict[str, Any]:
    """Realised accuracy by version, over the last scorings before the newest labels."""
    judged = excerpt.scorings("stored.entries", _JUDGED_BATCHES, excerpt.totals["last_labeled_entry"])
    step = max(1, math.ceil(judged.rows / _JUDGED_ROWS))
    found = {"versions": [], "batches": len(judged.entries), "step": step}
    files = excerpt.files("predictions", judged.entries)
    excerpt.keep("stored.predictions", excerpt.text("judged_predictions", predictions=files, step=step))
    if not excerpt.column("SELECT 1 FROM stored.predictions LIMIT 1"):
        return found
    excerpt.keep("stored.samples", excerpt.text("judged_samples"))
    return found | {"versions": excerpt.rows("realised", limit=_TOP)}
