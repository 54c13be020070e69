"""The one way that loops are compiled."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., object])


def compiled(function: F) -> F:
    """Compile with numba, cached on disk. Fused multiply-add is allowed; NaN keeps its meaning."""
    # The cache goes by name, and would not notice an upgrade of what the function calls in other files.
    function.__qualname__ += f"_{_digest(function.__module__)}"
    return cast("F", numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})(function))


def also_compiled(function: F) -> F:
    """Leave a function as it is for Python, and let compiled ones call it too."""
    return numba.extending.register_jitable(error_model="numpy")(function)


@cache
def _digest(module: str) -> str:
    """Of a module's source, and of all that it imports from its own package."""
    spec = find_spec(module)
    assert spec is not None
    text = Path(str(spec.origin)).read_text(encoding="utf-8")
    imported = re.findall(rf"^from ({module.partition('.')[0]}\.[\w.]+) import", text, re.MULTILINE)
    return hashlib.blake2b("".join([text, *map(_digest, imported)]).encode(), digest_size=4).hexdigest()
