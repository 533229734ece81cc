"""What a training came to."""

from dataclasses import dataclass, fields
from typing import Any

from knnbatch.model.spec import Spec


@dataclass(frozen=True)
class Trained:
    record: dict[str, Any]  #: The version's row in the view `models`.
    is_new: bool
    refusal: str | None = None  #: Why it was not made live.

    @property
    def model_version(self) -> int:
        return self.record["model_version"]

    @property
    def is_live(self) -> bool:
        return self.record["is_live"]

    @property
    def accuracy(self) -> float | None:
        """On held-out rows. None if there were too few."""
        return self.record["accuracy"]

    def __str__(self) -> str:
        made = "Trained model" if self.is_new else "No new version: the same data and settings made model"
        count = self.record["sample_count"]
        lines = [
            f"{made} {self.model_version} on {count:,} samples: {spec_of(self.record)}.",
            *accuracy_lines(self.record),
            "It is live." if self.is_live else f"It is not live. {self.refusal or ''}".strip(),
        ]
        return "\n  ".join(lines)


def spec_of(record: dict[str, Any]) -> Spec:
    """The settings in a row of the view `models`."""
    return Spec(**{field.name: record[field.name] for field in fields(Spec)})


def accuracy_lines(record: dict[str, Any]) -> list[str]:
    """The evaluation in a row of the view `models`, in words."""
    if record["accuracy"] is None:
        return ["Too few rows to evaluate: its accuracy is unknown."]
    shown = {
        name: "n/a" if value is None else f"{value:.1%}"
        for name, value in record.items()
        if "accuracy" in name
    }
    return [
        f"Accuracy {shown['accuracy']} (95% interval {shown['accuracy_low']} to {shown['accuracy_high']}), "
        f"balanced {shown['balanced_accuracy']}: {record['evaluation']}, {record['evaluated_rows']:,} rows.",
        f"Baselines on the same rows: majority label {shown['majority_accuracy']}, "
        f"Gaussian Bayes {shown['bayes_accuracy']}.",
    ]
