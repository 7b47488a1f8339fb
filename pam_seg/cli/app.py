"""Gather the commands, and turn what they raise into one line."""

import logging
import warnings
from typing import Any

import typer
import typer.core

from pam_seg.cli.annotate import annotate
from pam_seg.cli.evaluate import evaluate
from pam_seg.cli.experts import experts
from pam_seg.cli.learn import learn
from pam_seg.cli.output import print_error, print_note
from pam_seg.cli.segment import segment


class _OneLineErrors(typer.core.TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except typer.TyperException as error:
            print_error(error.format_message())
            raise typer.Exit(error.exit_code) from None
        except BrokenPipeError:
            raise  # `| head` has seen enough; Typer leaves quietly.
        except (ValueError, TypeError, OSError, MemoryError, ImportError) as error:
            print_error(str(error) or type(error).__name__)
            raise typer.Exit(1) from None


app = typer.Typer(
    cls=_OneLineErrors,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def _root() -> None:
    """Segment images into a mask, and probabilities you can trust."""


app.command()(segment)
app.command()(learn)
app.command()(evaluate)
app.command()(annotate)
app.command()(experts)


def main() -> None:
    """Run the command line."""
    warnings.showwarning = lambda message, *_, **__: print_note(f"Warning: {message}")
    # The decoders remark on oddities that do no harm; what does harm is raised.
    warnings.filterwarnings("ignore", module="PIL")
    for decoder in ("imagecodecs", "nibabel", "tifffile"):
        logging.getLogger(decoder).setLevel(logging.CRITICAL)
    app()
