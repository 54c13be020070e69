"""The detector that RVES trains for a series. It is fitted with torch and scores from plain arrays."""

from operator import itemgetter
from typing import ClassVar, Self

import numpy as np
from msgspec.structs import replace

from oddwatch.compiled import compiled
from oddwatch.detectors.base import LAGS, Detector, Sample
from oddwatch.detectors.numerics import dense, quantiles
from oddwatch.records import MemberReport

MEMBERS = 4
HIDDEN = 16
_PAST_LIMIT = 0.5
_ERROR_FLOOR = 0.3

_in_order = itemgetter("own", "encoder", "encoder_bias", "decoder", "decoder_bias")


class Forecaster(Detector, frozen=True):
    """The mean error in predicting a row from the last row and the mean of the last few.

    The past is clipped to well within its normal range, so that an incident cannot explain its own
    continuation. The error is that of the member which errs least: the joint set of RVES.
    """

    window: ClassVar[int] = LAGS + 1

    weights: dict[str, np.ndarray]
    per_unit: np.ndarray
    members: list[MemberReport]

    @classmethod
    def fit(cls, sample: Sample) -> Self:
        # Imported here so that a process which only scores never loads torch.
        import torch

        from oddwatch.models.forecaster import ForecastNet
        from oddwatch.training.gradient import fit

        past, targets = recent_past(sample.rows)[sample.usable], sample.rows[sample.usable]
        net = ForecastNet(targets.shape[1], HIDDEN, MEMBERS, seed=sample.seed).to(sample.device)
        inputs = (torch.as_tensor(array, device=sample.device) for array in (past, targets))
        members = fit(net, *inputs, seed=sample.seed)
        fitted = cls(net.arrays(), np.ones(targets.shape[1], np.float32), members)
        high, extreme = quantiles(np.abs(_errors(targets, past, 0, **fitted.weights)), 0.99, 0.999)
        return replace(fitted, per_unit=(1 / (np.maximum(high, extreme / 2) + _ERROR_FLOOR)).astype(np.float32))

    def score(self, rows: np.ndarray) -> np.ndarray:
        return least_errors(rows, *self.arrays)

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        """The last arguments of `least_errors`."""
        return self.per_unit, *_in_order(self.weights)


@compiled
def recent_past(rows: np.ndarray) -> np.ndarray:
    """The last row and the mean of the last `LAGS`, clipped, side by side."""
    count, width = rows.shape
    clipped = np.minimum(np.maximum(rows, np.float32(-_PAST_LIMIT)), np.float32(_PAST_LIMIT))
    out = np.zeros((count, 2 * width), np.float32)
    for i in range(1, count):
        last, mean = out[i, :width], out[i, width:]
        for j in range(width):
            last[j] = clipped[i - 1, j]
        for earlier in range(max(0, i - LAGS), i):
            for j in range(width):
                mean[j] += clipped[earlier, j] * np.float32(1 / LAGS)
    return out


@compiled
def _errors(
    rows: np.ndarray,
    past: np.ndarray,
    m: int,
    own: np.ndarray,
    encoder: np.ndarray,
    encoder_bias: np.ndarray,
    decoder: np.ndarray,
    decoder_bias: np.ndarray,
) -> np.ndarray:
    """Member m's error on each feature of each row."""
    hidden = np.maximum(dense(past, encoder[m], encoder_bias[m, 0]), np.float32(0))
    errors, width = dense(hidden, decoder[m], decoder_bias[m, 0]), rows.shape[1]
    for i in range(len(rows)):
        for j in range(width):
            errors[i, j] += own[m, 0, j] * past[i, j] + own[m, 1, j] * past[i, width + j] - rows[i, j]
    return errors


@compiled
def least_errors(
    rows: np.ndarray,
    per_unit: np.ndarray,
    own: np.ndarray,
    encoder: np.ndarray,
    encoder_bias: np.ndarray,
    decoder: np.ndarray,
    decoder_bias: np.ndarray,
) -> np.ndarray:
    past, least = recent_past(rows), np.full(len(rows), np.inf, np.float32)
    for m in range(len(own)):
        errors = _errors(rows, past, m, own, encoder, encoder_bias, decoder, decoder_bias)
        for i in range(len(rows)):
            total = np.float32(0)
            for j in range(len(per_unit)):
                total += abs(errors[i, j]) * per_unit[j]
            least[i] = np.minimum(least[i], total / len(per_unit))
    return least
