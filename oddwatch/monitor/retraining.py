"""The two ends of a retraining: what the trainer learns from, and taking up what it sends back."""

import numpy as np
from msgspec.structs import replace

from oddwatch.clock import local, muted
from oddwatch.detectors.profile import STEP, Profile
from oddwatch.errors import ConflictError
from oddwatch.monitor import learning, parts, scoring
from oddwatch.monitor.fitting import Model, Trained
from oddwatch.monitor.gauge import COUNTER_REACH
from oddwatch.monitor.material import Material
from oddwatch.monitor.schedule import TrainingJob
from oddwatch.monitor.series_model import CONTEXT, SeriesModel
from oddwatch.monitor.state import State
from oddwatch.packing import pack, unpack
from oddwatch.records import Answer, TrainingReport

_REPORTS_KEPT = 8


def material(state: State, job: TrainingJob, device: str) -> Material:
    # A backfill can outrun the trainer, and push the job's own points out of history.
    first_id = max(job.first_id, state.history.ids.start)
    rows = state.history.rows(range(first_id, first_id + job.stop_id - job.first_id))
    confirmed = [incident.id for incident in state.incidents.all.values() if incident.label is Answer.ANOMALY]
    within = rows.ids[np.isin(state.incidents.holding(rows.ids), confirmed)].tolist()
    return Material(
        rows=rows,
        features=state.features,
        settings=state.settings,
        version=job.version,
        excluded=[
            *state.labels.anomalies,
            *(point_id for point_id in within if point_id not in state.labels.all),
            *rows.ids[muted(rows.times, state.settings)].tolist(),
        ],
        rebases=[rebase for rebase in state.head.rebases if rebase.first_id >= first_id],
        profile=_profile(state, first_id),
        device=device,
    )


def adopt(state: State, job: TrainingJob, trained: Trained) -> None:
    model, before = trained.model, state.model
    state.keep_packed(parts.EARLIER_MODEL, state.packed.get(parts.MODEL))
    state.keep_packed(parts.MODEL, pack(model, compress=True))
    state.keep_packed(parts.PROFILE, pack(trained.profile, compress=True) if trained.profile else None)
    if isinstance(model, SeriesModel) and trained.level is not None:
        # The trainer followed the level to the end of its range, and more points may have come since.
        since = state.history.rows(range(trained.ids[1] - COUNTER_REACH, state.history.ids.stop))
        since = since[(since.ids < trained.ids[1]) | (model.gauge.clock(since) >= model.baseline.origin)]
        first = int((since.ids < trained.ids[1]).sum())
        model.expect(since, trained.level, first)  # on a copy, for the level alone
        state.head.level = trained.level
    _switch(state, model)
    if before is None and not state.series:
        waiting = state.history.rows(state.history.ids)
        waiting = waiting[~np.isin(waiting.ids, list(state.labels.all))]
        scoring.propose(state, waiting.ids, state.judge.judge(model.read(waiting), 1).scores)
    state.head.schedule.published = job.version
    finish(state, TrainingReport(job.version, job.cause, *trained.ids, model.members, model.periods_seconds))


def roll_back(state: State) -> None:
    if parts.EARLIER_MODEL not in state.packed:
        raise ConflictError("the stream holds no earlier model to go back to")
    state.keep_packed(parts.MODEL, state.packed[parts.EARLIER_MODEL])
    state.keep_packed(parts.EARLIER_MODEL, None)
    model: Model = unpack(state.packed[parts.MODEL], Model)
    if isinstance(model, SeriesModel):
        stop = state.history.ids.stop
        # Long enough that an incident which is going on is outvoted.
        count = CONTEXT if model.baseline.young else int(3 * model.patience_rows)
        first_id = max([stop - count, *(rebase.first_id for rebase in state.head.rebases)])
        state.head.level = model.level_of(state.history.rows(range(first_id, stop)))
    _switch(state, model)
    # A training that is under way has the same material as the model that was just turned down.
    state.head.schedule.postpone(state.history.ids.stop)


def finish(state: State, report: TrainingReport) -> None:
    state.trainings = state.changed[parts.TRAININGS] = [*state.trainings, report][-_REPORTS_KEPT:]
    state.head.training_error = report.error
    state.head.schedule.finish()


def _switch(state: State, model: Model) -> None:
    before = state.model
    state.use(model)
    if isinstance(model, SeriesModel):
        if before is None or before.gauge.counters != model.gauge.counters:
            # Earlier points need an expectation in this model's terms, to be asked about and learnt from.
            state.history.revise(model.hindsight(state.history.rows(state.history.ids)))
            learning.keep_examples(state, list(state.labels.examples))
            state.context = None
        if state.head.cursor.level is not None:
            state.head.cursor.ceiling = state.head.cursor.time  # forces a seek, which restates that level
    learning.refit(state)


def _profile(state: State, first_id: int) -> Profile | None:
    """The stored profile, in the terms of the present settings, and without what a new normal has outdated."""
    if parts.PROFILE not in state.packed or not state.model or not (zone := state.model.gauge.time_zone):
        return None
    profile = unpack(state.packed[parts.PROFILE], Profile)
    for j, name in enumerate(state.features[: len(profile.centre)]):
        if state.settings.feature(name).counter != (j in state.model.gauge.counters):
            profile.values[:, j] = np.nan
    for rebase in state.head.rebases:
        if rebase.first_id >= first_id:
            profile.values[:, [j for j in rebase.columns if j < len(profile.centre)]] = np.nan
    shift = local(profile.times, state.settings.time_zone) - local(profile.times, zone)
    slots, kept = np.unique(profile.slots + shift // STEP, return_index=True)
    return replace(profile, slots=slots, values=profile.values[kept])
