"""Load the compiled kernels before the first point needs them."""

import numpy as np

from oddwatch.active.aggregator import Aggregator
from oddwatch.active.precedents import Precedents
from oddwatch.active.series_judge import SeriesJudge
from oddwatch.detectors.base import Sample
from oddwatch.detectors.baseline import Baseline
from oddwatch.detectors.cycles import Cycle
from oddwatch.detectors.forecaster import Forecaster
from oddwatch.detectors.level import Pace, level_state
from oddwatch.detectors.mahalanobis import Mahalanobis
from oddwatch.detectors.neighbours import Neighbours
from oddwatch.detectors.paging import RULES
from oddwatch.detectors.residuals import Scales
from oddwatch.detectors.twins import Twins
from oddwatch.monitor.gauge import Gauge
from oddwatch.monitor.series_model import SeriesModel
from oddwatch.monitor.timeline import Cursor
from oddwatch.rows import Observed


def warm_up() -> None:
    """Score a few rows with a made-up model. The very first start compiles the kernels, which takes some seconds."""
    one, square, cube = np.ones(2), np.eye(2, dtype=np.float32), np.ones((2, 2, 2), np.float32)
    weights = dict.fromkeys(["own", "encoder_bias", "decoder", "decoder_bias"], cube)
    model = SeriesModel(
        version=0,
        gauge=Gauge(2, [], [0], "UTC"),
        baseline=Baseline(one, one, 1.0, 0.0, one, [Cycle(1.0, 0.0, square)], Pace(one, one, one, one), young=False),
        scales=Scales(np.ones((3, 2)), np.zeros((2, 2))),
        forecaster=Forecaster(weights | {"encoder": np.ones((2, 4, 2), np.float32)}, square[0], []),
        mahalanobis=Mahalanobis(square, square[0]),
        voice=square[0],
        typical=np.ones(len(SeriesModel.DETECTORS), np.float32),
        limits=np.outer([0, 1], np.ones(RULES)),
        background=square,
    )
    rows = Observed.fresh(0, np.arange(8.0), np.eye(8, 2), series=True)
    model.expect(rows, level_state(one))
    reading = model.read(rows)
    Aggregator.fit(reading.vectors, rows.ids == 0, reading.vectors, seed=0).chance(reading.vectors)
    Cursor().run_length(rows.times)
    SeriesJudge().judge(reading, 1)
    Precedents(cube, np.eye(2)).cover(reading.signature, reading.extent.copy())
    for kind in (Neighbours, Twins):
        kind.fit(Sample(reading.signature, rows.ids, 0)).score(reading.signature)
