"""`train`: collect the samples, tune and evaluate, fit, publish a version, and offer it for promotion."""

import logging

from knnbatch.errors import KnnbatchError
from knnbatch.model import records, registry
from knnbatch.model.evaluation import choose
from knnbatch.model.familiarity import Familiarity
from knnbatch.model.options import Options, plain
from knnbatch.model.rows import UnusableRow
from knnbatch.model.suspects import review
from knnbatch.model.trained import Trained
from knnbatch.model.training_set import TrainingSet
from knnbatch.model.version import Model
from knnbatch.monitor import Monitor
from knnbatch.store.files import storage_faults
from knnbatch.store.writer import Store
from knnbatch.threads import cores

log = logging.getLogger(__name__)


def train(store: Store, options: Options, monitor: Monitor, *, promote: bool = True) -> Trained:
    """Train on the current samples. The same data and settings give the version that exists."""

    def attempt() -> Trained:
        with storage_faults():
            number = store.next_number("models")
            data = monitor.step("collect samples", lambda: TrainingSet.collect(store, number, options.group))
            try:
                version = _version(store, data, number, options, monitor)
            except UnusableRow as error:
                raise KnnbatchError(
                    f"{data.describe(error.row)}: {error.reason}. Nothing was written. Choose another "
                    "metric, or leave it out with `knnbatch relabel SAMPLE --exclude`."
                ) from None
            refusal = monitor.step("promote", lambda: _offer(store, version, options)) if promote else None
            return Trained(registry.version(store, version), version == number, refusal)

    trained = monitor.step("train", attempt, repeatable=True)
    monitor.result(trained)
    return trained


def _version(store: Store, data: TrainingSet, number: int, options: Options, monitor: Monitor) -> int:
    """The number of the version with this recipe, which is made if there is none."""
    rows, threads = data.rows, cores()
    recipe = data.recipe(plain(options).model_dump_json(exclude={"group"}))
    if known := store.value("SELECT model_version FROM models WHERE recipe = $recipe", recipe=recipe):
        return known

    def fit() -> Model:
        classifier = rows.classifier(tuning.spec)
        ids, familiarity = data.samples["sample_id"].to_numpy(), Familiarity.learn(classifier, rows, threads)
        return Model(number, data.features, data.labels, ids, classifier, familiarity)

    def publish() -> None:
        with store.stage() as stage:
            records.write_version(stage.out, model, data, tuning, reviewed)
            given = options.model_dump_json(exclude_defaults=True)
            records.write_evaluation(stage.out, model, data, evaluation, options=given, recipe=recipe)
            store.publish(stage, "models", number)

    summary = monitor.step("scaling statistics", lambda: rows.statistics.summary)
    tuning, evaluation = monitor.step("tune and evaluate", lambda: choose(rows, options, threads))
    model = monitor.step("fit", fit)
    reviewed = monitor.step("review labels", lambda: review(model.classifier, rows, threads))
    monitor.step("publish version", publish)
    for feature, low, high in zip(data.features, summary["min"], summary["max"], strict=True):
        if low == high:
            log.warning(
                "%s is constant, %g in every sample: its scale is 1, and it tells no labels apart.",
                feature,
                low,
            )
    if len(data.labels) == 1:
        log.warning("Every sample is labeled %s, so every prediction will be.", data.labels[0])
    return number


def _offer(store: Store, number: int, options: Options) -> str | None:
    """Someone who asks for other settings than the live ones means to have them. A retraining is guarded."""
    configured = store.settings.training
    is_guarded = options == configured or plain(options) == plain(registry.live_options(store, configured))
    is_balanced = options.target == "balanced-accuracy"
    return registry.offer(
        store, registry.version(store, number), is_guarded=is_guarded, is_balanced=is_balanced
    )
