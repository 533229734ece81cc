"""`ingest`: read a labeled file, check it against what is known, and publish its samples."""

from functools import partial

from knnbatch.batches import ledger
from knnbatch.batches.intake import Intake, take_in
from knnbatch.batches.outcome import Outcome, Request
from knnbatch.batches.profile import Profile
from knnbatch.errors import KnnbatchError
from knnbatch.monitor import Monitor
from knnbatch.reading.delivery import Mapping
from knnbatch.reading.names import match_name
from knnbatch.reading.settings import FileSettings
from knnbatch.reading.sources import Source
from knnbatch.samples.guard import strange_values_hold
from knnbatch.samples.identities import Identities
from knnbatch.samples.staging import Staging
from knnbatch.store.writer import Store

_CHUNK_ROWS = 1 << 17


def ingest(store: Store, source: Source, request: Request, monitor: Monitor) -> Outcome:
    """Take in one labeled file."""
    return take_in(store, source, "labeled", request, monitor, partial(_ingest, monitor=monitor))


def _ingest(intake: Intake, monitor: Monitor) -> Outcome:
    store, settings = intake.store, _settings(intake.store, intake.request)
    if outcome := intake.identify():
        return outcome
    with store.stage() as stage, intake.open(stage, settings, _CHUNK_ROWS) as delivery:
        if outcome := intake.settled():
            return outcome
        mapping, staging = delivery.mapping, Staging(intake, delivery, stage)
        if intake.request.update and not mapping.id:
            raise KnnbatchError("--update finds samples by their id. Name the id column with --id.")
        intake.begin(mapping.notices)
        features = mapping.features or settings.features or ()
        identities = Identities(store, intake.entry, features)
        # A dry run of the first file has nothing to compare its rows with, so it only counts them.
        keep_rows = not store.is_rehearsal or not mapping.features or bool(ledger.features(store))

        def check() -> str | None:
            labels = staging.spellings()
            if not (profile.accepted and keep_rows):
                return None
            staging.offer(labels, features)
            return _hold(intake, identities, mapping, profile)

        def publish() -> Outcome:
            refused = staging.reject_refusals() if profile.accepted and keep_rows else 0
            if not hold and profile.accepted > refused and not store.is_rehearsal:
                identities.write(stage.out)
                _remember(store, mapping, features)
            return intake.conclude(stage, profile, hold, refused)

        profile = monitor.step("read", lambda: staging.read(monitor, keep_rows))
        hold = monitor.step("check", check)
        return monitor.step("publish", publish)


def _hold(intake: Intake, identities: Identities, mapping: Mapping, profile: Profile) -> str | None:
    """Compare the rows with what the workspace has. Returns why the file is held, if it is."""
    store, request = intake.store, intake.request
    if not ledger.features(store):
        return None
    holds = [intake.resend_hold(profile, bool(mapping.id), "incoming")]
    if mapping.features and not request.accept:
        holds.append(strange_values_hold(store, mapping.features, identities.added_rows))
    if any(holds):
        return " ".join(filter(None, holds))
    if mapping.id:
        identities.check_known_ids(request.update)
        intake.entry["rows_conflicting"] = store.value("SELECT count(*) FROM refusals WHERE is_conflict")
    intake.notify(identities.trace())
    return None


def _settings(store: Store, request: Request) -> FileSettings:
    """The settings with this request's columns. The features of a workspace never change."""
    settings, fixed = store.settings, ledger.features(store)
    asked = request.features or settings.features
    if fixed and asked and sorted(match_name(name, fixed) or name for name in asked) != sorted(fixed):
        raise KnnbatchError(
            f"the samples in this workspace have the features {', '.join(fixed)}, not {', '.join(asked)}. "
            "Give another header for one of them as an alias in knnbatch.toml, or use a new workspace."
        )
    return settings.model_copy(update={"label": request.label or settings.label, "features": fixed or asked})


def _remember(store: Store, mapping: Mapping, features: tuple[str, ...]) -> None:
    """What the first file was told, or chose, holds for later ones."""
    settings, is_first = store.settings, not ledger.features(store)
    label = mapping.label if is_first else settings.label or mapping.label
    store.remember(label=label, id=settings.id or mapping.id, features=features)
