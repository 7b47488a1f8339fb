"""Gather the commands, and turn what they raise into one line."""

from concurrent.futures import BrokenExecutor
from typing import Annotated, Any

import typer
import typer.core

from pam_seg._util.attempts import EXPECTED_ERRORS
from pam_seg.cli.annotate import annotate
from pam_seg.cli.console import console
from pam_seg.cli.evaluate import evaluate
from pam_seg.cli.experts import experts
from pam_seg.cli.learn import learn
from pam_seg.cli.output import print_error, print_line
from pam_seg.cli.segment import segment


class _OneLineErrors(typer.core.TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        with console():
            try:
                return super().invoke(ctx)
            except typer.TyperException as error:
                print_error(error.format_message())
                raise typer.Exit(error.exit_code) from None
            except BrokenPipeError:
                raise  # `| head` has seen enough; Typer leaves quietly.
            except (*EXPECTED_ERRORS, BrokenExecutor) as error:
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


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print_line(f"pam-seg {version('pam_seg')}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Segment images into a mask, and probabilities you can trust."""


app.command()(segment)
app.command()(learn)
app.command()(evaluate)
app.command()(annotate)
app.command()(experts)


def main() -> None:
    """Run the command line."""
    app()
