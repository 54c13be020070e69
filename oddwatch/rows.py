"""A stream's points as columns: the form in which they are scored, kept and stored."""

from collections.abc import Sequence
from typing import Self

import msgspec
import numpy as np
from msgspec.structs import astuple

_FIXED_BYTES = 27  # of a row, in the columns that hold one number for it


def filled(shape: int | tuple[int, ...], value: float, dtype: type) -> np.ndarray:
    """`np.full`, in a third of the time that it takes for one row."""
    array: np.ndarray = np.empty(shape, dtype)
    array.fill(value)
    return array


class Observed(msgspec.Struct, frozen=True):
    """Points as a model reads them.

    `values` holds a categorical feature as a code. `expected` is what a series' baseline expected at
    the time; events have no such columns.
    """

    ids: np.ndarray
    times: np.ndarray
    values: np.ndarray
    expected: np.ndarray

    @staticmethod
    def fresh(first_id: int, times: np.ndarray, values: np.ndarray, *, series: bool) -> "Observed":
        """Points of which nothing is expected yet."""
        count, width = values.shape
        expected = filled((count, width * series), np.nan, np.float64)
        return Observed(np.arange(first_id, first_id + count), times, values, expected)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        return cls(*map(np.concatenate, zip(*map(astuple, parts), strict=True)))

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, index: slice | np.ndarray) -> Self:
        return type(self)(*[column[index] for column in astuple(self)])

    def judged(self, scores: np.ndarray, anomalous: np.ndarray, top: np.ndarray, version: int) -> "Rows":
        versions = filled(len(scores), version, np.int32)
        return Rows(self.ids, self.times, self.values, self.expected, scores, anomalous, top, versions)

    def unscored(self) -> "Rows":
        count = len(self)
        return self.judged(filled(count, np.nan, np.float32), np.zeros(count, bool), filled(count, -1, np.int16), 0)


class Rows(Observed, frozen=True):
    """Points and their verdicts. A row from before the first model has a NaN score."""

    scores: np.ndarray
    anomalous: np.ndarray
    top: np.ndarray
    versions: np.ndarray

    @property
    def observed(self) -> Observed:
        return Observed(self.ids, self.times, self.values, self.expected)

    def padded(self, length: int) -> "Rows":
        """The last `length` rows, after blank ones with negative ids if there are too few."""
        if (missing := length - len(self)) <= 0:
            return self[len(self) - length :]
        blank = np.full((missing, self.values.shape[1]), np.nan)
        before = Observed.fresh(-missing, np.zeros(missing), blank, series=bool(self.expected.shape[1]))
        return Rows.join([before.unscored(), self])

    def widened(self, width: int) -> "Rows":
        """These rows with further features, whose values are missing."""
        blank = np.full((len(self), width - self.values.shape[1]), np.nan)
        expected = np.hstack([self.expected, blank]) if self.expected.shape[1] else self.expected
        return msgspec.structs.replace(self, values=np.hstack([self.values, blank]), expected=expected)

    @property
    def nbytes(self) -> int:
        return _FIXED_BYTES * len(self.ids) + self.values.nbytes + self.expected.nbytes
