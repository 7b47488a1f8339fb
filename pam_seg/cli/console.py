"""While a command runs, show the library's log and warnings as plain lines on stderr."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from pam_seg._util.keywords import keywords_as_options
from pam_seg.cli.output import print_note

# They remark on oddities that do no harm. What does harm is raised, and so gets its one line.
_TALKATIVE = (
    *("imagecodecs", "nibabel.global", "tifffile"),
    *("distributed.batched", "distributed.client"),
)


class _NoteHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_note(record.getMessage())


def _drop(_: logging.LogRecord) -> bool:
    return False


@contextmanager
def console() -> Iterator[None]:
    """Set up logging, warnings and the wording of messages, and put all back afterwards."""
    with ExitStack() as stack, keywords_as_options(), warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print_note(f"Warning: {message}")
        warnings.filterwarnings("ignore", module="PIL")
        for logger in map(logging.getLogger, _TALKATIVE):
            logger.addFilter(_drop)
            stack.callback(logger.removeFilter, _drop)
        ours, handler = logging.getLogger("pam_seg"), _NoteHandler()
        stack.callback(ours.setLevel, ours.level)
        stack.callback(ours.removeHandler, handler)
        ours.setLevel(logging.INFO)
        ours.addHandler(handler)
        yield
