"""Rows on their way into a stream, checked once at the door."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from oddwatch.errors import InvalidInputError, TooLargeError
from oddwatch.settings import MAX_FEATURES, MAX_TEXT_LENGTH

# The years 1 to 9999. Epoch milliseconds fall outside, so they are refused and not misread.
EARLIEST_TIME, LATEST_TIME = -62_135_596_800, 253_402_300_799


@dataclass(frozen=True)
class Batch:
    """Rows of one stream.

    Attributes
    ----------
    values : float64 (rows, features)
        NaN is a missing value. The columns of categorical features are ignored.
    timestamps : float64 (rows,)
        Unix seconds.
    features : list of str, optional
        Column names. Without them, columns are taken in the stream's order.
    keys : list of str, optional
        The caller's own id for each row.
    categories : dict
        For each categorical feature, by name, its text in each row.
    """

    values: np.ndarray
    timestamps: np.ndarray
    features: list[str] | None = None
    keys: list[str] | None = None
    categories: dict[str, list[str | None]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("values", "timestamps"):
            try:
                object.__setattr__(self, name, np.ascontiguousarray(getattr(self, name), np.float64))
            except (TypeError, ValueError) as error:
                raise InvalidInputError(f"{name}: need numbers in rows of one length; {error}") from error
        self._check_shapes()
        self._check_numbers()
        self._check_text()

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: np.ndarray) -> Batch:
        """The rows with these numbers."""
        keys = self.keys and [self.keys[row] for row in rows]
        categories = {name: [texts[row] for row in rows] for name, texts in self.categories.items()}
        return Batch(self.values[rows], self.timestamps[rows], self.features, keys, categories)

    def arranged(self, features: Sequence[str] | None) -> Batch:
        """This batch with its columns named: a stream's `features` (None if it has none yet), then any new ones."""
        width = self.values.shape[1]
        if features is None:
            return self if self.features else replace(self, features=[f"f{j}" for j in range(width)])
        if self.features is None:
            if width != len(features):
                raise InvalidInputError(
                    f"values: row 0 has {width} values, but the stream has {len(features)} features"
                )
            return replace(self, features=list(features))
        if self.features == list(features):
            return self
        column = {name: j for j, name in enumerate(self.features)}
        known = set(features)
        new = [name for name in self.features if name not in known]
        if absent := known - column.keys():
            hint = f"and the stream has no {new[0]!r}" if new else "send null where a value is missing"
            raise InvalidInputError(f"features: {min(absent)!r} is absent; {hint}")
        order = [*features, *new]
        return replace(self, values=self.values[:, [column[name] for name in order]], features=order)

    def _check_shapes(self) -> None:
        if self.values.ndim != 2 or not self.values.size:
            raise InvalidInputError(
                f"values: need at least one row of at least one value, got shape {self.values.shape}"
            )
        rows, width = self.values.shape
        if width > MAX_FEATURES:
            raise TooLargeError(f"values: row 0 has {width} values; the limit is {MAX_FEATURES} features")
        if self.features is not None and len(self.features) != width:
            raise InvalidInputError(f"values: row 0 has {width} values, but features has {len(self.features)} names")
        if self.timestamps.shape != (rows,):
            raise InvalidInputError(f"timestamps: got {self.timestamps.size} for {rows} rows")
        for name, column in (("keys", self.keys), *self.categories.items()):
            if column is not None and len(column) != rows:
                raise InvalidInputError(f"{name}: got {len(column)} for {rows} rows")

    def _check_numbers(self) -> None:
        # For one row, a search costs far less than a reduction does. It finds a NaN first.
        infinite, times = np.isinf(self.values), self.timestamps
        if infinite.item(infinite.argmax()):
            row, column = np.argwhere(infinite)[0]
            name = repr(self.features[column]) if self.features else column
            raise InvalidInputError(f"values: row {row}, feature {name} is infinite; send a finite number or null")
        if not EARLIEST_TIME <= times.item(times.argmin()) <= times.item(times.argmax()) <= LATEST_TIME:
            row = ((times >= EARLIEST_TIME) & (times <= LATEST_TIME)).argmin()
            raise InvalidInputError(
                f"timestamps: row {row} is {times[row]:.0f}, outside the years 1 to 9999; "
                "send Unix seconds, not milliseconds"
            )

    def _check_text(self) -> None:
        if self.keys and "" in self.keys:
            raise InvalidInputError(f"keys: entry {self.keys.index('')} is empty")
        if self.features is not None:
            if len(set(self.features)) < len(self.features):
                raise InvalidInputError(f"features: {Counter(self.features).most_common(1)[0][0]!r} is named twice")
            if "" in self.features:
                raise InvalidInputError(f"features: name {self.features.index('')} is empty")
        for name, column in (("features", self.features), ("keys", self.keys), *self.categories.items()):
            if not column or (set(map(type, column)) == {str} and max(map(len, column)) <= MAX_TEXT_LENGTH):  # type: ignore[arg-type]
                continue
            for place, text in enumerate(column):
                if not isinstance(text, str) and (text is not None or name not in self.categories):
                    raise InvalidInputError(f"{name}: entry {place} is {text!r}; it must be text")
                if text and len(text) > MAX_TEXT_LENGTH:
                    raise TooLargeError(
                        f"{name}: entry {place} has {len(text)} characters; the limit is {MAX_TEXT_LENGTH}"
                    )
