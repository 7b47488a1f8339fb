"""Messages name a keyword as `series=` or `overwrite=True`; the command line shows its option."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_KEYWORD = re.compile(r"`([a-z_]+)=([\w(), -]*)`")
_SPELLED_OTHERWISE = {"cues": "cue"}
_as_options = ContextVar("as_options", default=False)


@contextmanager
def keywords_as_options() -> Iterator[None]:
    """Let `for_caller` speak to a user of the command line."""
    token = _as_options.set(True)
    try:
        yield
    finally:
        _as_options.reset(token)


def for_caller(message: str) -> str:
    """Return a message with its keywords spelled as the caller would type them."""
    return _KEYWORD.sub(_option, message) if _as_options.get() else message


def _option(keyword: re.Match[str]) -> str:
    name, value = keyword.groups()
    typed = "" if value == "True" else re.sub("[() ]", "", value).replace("None", "none")
    return f"--{_SPELLED_OTHERWISE.get(name, name).replace('_', '-')} {typed}".strip()
