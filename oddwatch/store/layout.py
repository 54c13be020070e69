"""What the API must know of a stream to refuse a bad batch before storing it."""

import random
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, Self

from msgspec import Struct, field, structs

from oddwatch.errors import ConflictError, NewerFormatError, NotFoundError
from oddwatch.packing import unpack
from oddwatch.settings import StreamSettings
from oddwatch.store import keys
from oddwatch.store.connection import AsyncRedis, execute
from oddwatch.store.rules import Inherited, Rules, in_force

_FIXED = ("kind", "categorical")
_random = random.Random()  # tokens need only differ, and each turn makes one


def new_token() -> str:
    return _random.randbytes(6).hex()


def no_such_stream(name: str) -> NotFoundError:
    return NotFoundError(f"name: there is no stream {name!r}")


class Layout(Struct, frozen=True, dict=True):
    """A stream's settings and features as of the last entry in its inbox; its monitor catches up in order.

    Attributes
    ----------
    incarnation : str
        Tells this stream from an earlier, deleted one of the same name.
    revision : str
        New with each change, and empty until the stream is stored. An append compares it.
    chosen : dict
        The stream's own settings, as JSON.
    inherited : list
        What each matching rule sets, in their order.
    features : list of str or None
        Set by the first batch. A later one can add to them.
    """

    incarnation: str = field(default_factory=new_token)
    revision: str = ""
    chosen: dict[str, Any] = {}
    features: list[str] | None = None
    inherited: list[Inherited] = []

    @property
    def in_force(self) -> dict[str, Any]:
        return in_force(self.inherited, self.chosen)

    @cached_property
    def settings(self) -> StreamSettings:
        return StreamSettings(**self.in_force)

    def with_features(self, features: list[str] | None) -> Self:
        return structs.replace(self, revision=new_token(), features=features)

    def with_settings(self, stream: str, changes: Mapping[str, Any], rules: Rules) -> Self:
        """With these own settings, of which None unsets one, over what `rules` give."""
        chosen = {name: value for name, value in {**self.chosen, **changes}.items() if value is not None}
        changed = structs.replace(self, revision=new_token(), chosen=chosen, inherited=rules.inherited(stream, chosen))
        if self._contradicted_by(changed):  # a rule cannot change how the points were read, so the earlier ones stay
            kept = _only(self.inherited, fixed=True) + _only(changed.inherited, fixed=False)
            changed = structs.replace(changed, inherited=kept)
        if name := self._contradicted_by(changed):
            raise ConflictError(f"{name}: fixed for the points that the stream holds; delete the stream to change it")
        return changed

    def _contradicted_by(self, other: Self) -> str | None:
        """The setting under which `other` would read this stream's points differently."""
        if not self.features:
            return None
        if other.settings.kind != self.settings.kind:
            return "kind"
        return (
            "categorical" if ({*other.settings.categorical} ^ {*self.settings.categorical}) & {*self.features} else None
        )

    def sets_the_same(self, other: Self) -> bool:
        return (self.chosen, self.inherited) == (other.chosen, other.inherited)

    def batch_id(self, number: int) -> str:
        return f"{self.incarnation}-{number}"


async def read_layouts(client: AsyncRedis, names: Iterable[str]) -> dict[str, Layout]:
    """The layouts of those of these streams that exist, except any that a later release wrote."""
    distinct = list(dict.fromkeys(names))
    pipeline = client.pipeline(transaction=False)
    for name in distinct:
        pipeline.hget(keys.stream_keys(name).meta, "layout")
    layouts = {}
    for name, data in zip(distinct, await execute(pipeline), strict=True):
        if data:
            with suppress(NewerFormatError):
                layouts[name] = unpack(data, Layout)
    return layouts


def _only(inherited: list[Inherited], *, fixed: bool) -> list[Inherited]:
    parts = ((rule, {k: v for k, v in settings.items() if (k in _FIXED) == fixed}) for rule, settings in inherited)
    return [Inherited(rule, settings) for rule, settings in parts if settings]
