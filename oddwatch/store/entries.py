"""A command on its way to a scorer, and its outcome on the way back."""

from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, Self, TypeVar, cast

from msgspec import Struct

from oddwatch import errors
from oddwatch.packing import pack, unpack
from oddwatch.store.commands import AnyCommand, Command

R = TypeVar("R")


class Address(NamedTuple):
    """Who waits for an outcome: an API process's channel, and the request's ticket there."""

    channel: str
    ticket: str


class Entry(Struct, frozen=True):
    command: AnyCommand
    reply_to: Address | None = None


def pack_entry(command: Command[Any], reply_to: Address | None = None) -> bytes:
    return pack(Entry(cast(AnyCommand, command), reply_to))


class Outcome(Struct, Generic[R], frozen=True, omit_defaults=True):
    """A command's result, or the class name and message of the error that it raised."""

    value: R | None = None
    error: tuple[str, str] | None = None

    @classmethod
    def failure(cls, error: errors.OddwatchError) -> Self:
        return cls(error=(type(error).__name__, str(error)))


Done = Sequence[tuple[Entry, Outcome[Any]]]  # the entries that a turn applied


def result_of(data: bytes, returns: type[R]) -> R:
    """Unpack an outcome and return its value, or raise its error in this process."""
    outcome: Outcome[R] = unpack(data, Outcome[returns])  # type: ignore[valid-type]
    if outcome.error:
        kind, message = outcome.error
        raise getattr(errors, kind, errors.OddwatchError)(message)
    return cast(R, outcome.value)
