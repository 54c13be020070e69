"""The named parts that a monitor's stored state is made of."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from oddwatch.packing import pack

HEAD = "head"
SETTINGS = "settings"
MODEL = "model"
EARLIER_MODEL = "earlier_model"
PROFILE = "profile"
JUDGE = "aggregator"
AGENDA = "agenda"
TRAININGS = "trainings"
HISTORY = "history/"
LABEL = "label/"
EXAMPLE = "example/"
INCIDENT = "incident/"

Fetch = Callable[[Sequence[str]], Sequence[bytes]]


def is_bulky(name: str) -> bool:
    """Whether this is a part that scoring can do without."""
    return name.startswith((HISTORY, EXAMPLE, EARLIER_MODEL, PROFILE, TRAININGS))


class Changes:
    """The parts written or removed since they were last taken. A value is packed only then, unless it is bytes."""

    def __init__(self, stored: Iterable[str] = (), fetch: Fetch | None = None) -> None:
        self._stored, self._fetch = set(stored), fetch
        self._pending: dict[str, tuple[object, bool] | None] = {}

    def __bool__(self) -> bool:
        return bool(self._pending)

    def numbers(self, prefix: str) -> list[int]:
        """The numbers of one family's stored parts, ascending."""
        return sorted(int(name.removeprefix(prefix)) for name in self._stored if name.startswith(prefix))

    def is_stored(self, name: str) -> bool:
        return name in self._stored

    def fetch(self, names: Sequence[str]) -> Sequence[bytes]:
        """Stored parts, as they were last taken."""
        return self._fetch(names) if names and self._fetch else []

    def __setitem__(self, name: str, value: object) -> None:
        self._pending[name] = value, False

    def put(self, name: str, value: object, *, compress: bool) -> None:
        self._pending[name] = value, compress

    def remove(self, name: str) -> None:
        # A part that was never taken leaves no trace, so a monitor that no one stores does not grow.
        if name in self._stored:
            self._pending[name] = None
        else:
            self._pending.pop(name, None)

    def take(self) -> dict[str, bytes | None]:
        taken: dict[str, bytes | None] = {}
        for name, change in self._pending.items():
            if change is None:
                taken[name] = None
                self._stored.remove(name)
            else:
                value, compress = change
                taken[name] = value if isinstance(value, bytes) else pack(value, compress=compress)
                self._stored.add(name)
        self._pending.clear()
        return taken


def numbered(parts: Mapping[str, bytes], prefix: str) -> Iterator[tuple[int, bytes]]:
    """The parts of one family, by ascending number."""
    names = {int(name.removeprefix(prefix)): name for name in parts if name.startswith(prefix)}
    return ((number, parts[names[number]]) for number in sorted(names))
