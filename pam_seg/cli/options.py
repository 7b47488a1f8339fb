"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Argument, BadParameter, Option

from pam_seg import files, segmentation

T = TypeVar("T")

_SEVERAL = "labels", "points", "background_label", "unmarked_label"

Folder = Annotated[Path, Argument(metavar="FOLDER", help="A folder with images/ and truth/.")]
ModelFile = Annotated[
    Path | None,
    Option(
        "--model",
        metavar="FILE",
        help="A model from `learn`, or sam for Segment Anything; by default a small shipped one.",
    ),
]
Samples = Annotated[
    int,
    Option("--samples", min=0, metavar="N", help="Masks drawn for the probability; 0 for none."),
]
Seed = Annotated[int, Option("--seed", min=0, metavar="N", help="Seed of the random draws.")]
Workers = Annotated[
    int | None, Option("--workers", min=1, metavar="N", help="Cores to use; by default all.")
]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
]
Overwrite = Annotated[
    bool,
    Option("--overwrite", help="Also replace files that were edited, or made from something else."),
]
Json = Annotated[bool, Option("--json", help="Print the summary as JSON.")]
Split = Annotated[bool, Option(help="With --objects: part those that touch.")]
MinArea = Annotated[
    float,
    Option(min=0, metavar="SIZE", help="With --objects: drop smaller ones, in the file's units."),
]
ForegroundValue = Annotated[
    int | None, Option(metavar="N", help="The truth's foreground value; by default all but 0.")
]
IgnoreValue = Annotated[
    int | None,
    Option(
        metavar="N", help="The truth's unscored value; by default 128 in a file of 0, 128, 255."
    ),
]


def load_model(path: Path | None) -> "segmentation.Model | None":
    """Read a model file, or else return the shipped model of that name."""
    if path is None:
        return None
    if path.exists() and not path.is_dir():
        return segmentation.Model.load(path)
    if str(path) not in (names := segmentation.Model.DEFAULTS):
        raise FileNotFoundError(f"{path} is no model file, nor one of {', '.join(names)}")
    return segmentation.Model.default(str(path))


def _hint(text: str) -> Any:
    return Option(metavar="PATH", help=f"{text} A file, or a folder paired by stem.")


def _inputs(
    scribbles: Annotated[
        list[Path] | None, _hint("Labels 1 and 2, green and red strokes, or saved hints.")
    ] = None,
    trimap: Annotated[
        list[Path] | None, _hint("White foreground, black background, grey open.")
    ] = None,
    foreground: Annotated[list[Path] | None, _hint("A mask of certain foreground.")] = None,
    background: Annotated[list[Path] | None, _hint("A mask of certain background.")] = None,
    probability: Annotated[list[Path] | None, _hint("Another method's P(foreground).")] = None,
    box: Annotated[
        list[str] | None,
        Option(metavar="X0,Y0,X1,Y1", help="Pixels, end-exclusive. For a volume append ,Z0,Z1."),
    ] = None,
    boxes: Annotated[
        list[Path] | None,
        Option(
            metavar="PATH", help="A CSV table of name, x0, y0, x1, y1; COCO, YOLO or VOC files."
        ),
    ] = None,
    click: Annotated[
        list[str] | None, Option(metavar="X,Y[,Z]", help="A pixel of the object; may be repeated.")
    ] = None,
    not_click: Annotated[
        list[str] | None,
        Option("--not", metavar="X,Y[,Z]", help="A pixel of the background; may be repeated."),
    ] = None,
    labels: Annotated[
        list[Path] | None, _hint("Strokes painted with each object's number.")
    ] = None,
    points: Annotated[
        list[Path] | None,
        Option(metavar="TABLE", help="A CSV table of name, x, y: a point in each object."),
    ] = None,
    cue: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=PATH", help="A cue of your own, as a file or a folder; may be repeated."
        ),
    ] = None,
    background_label: Annotated[
        int | None, Option(metavar="N", help="The value in --labels that marks background.")
    ] = None,
    unmarked_label: Annotated[
        int, Option(metavar="N", help="The value in --labels that marks nothing.")
    ] = 0,
    scribble_values: Annotated[
        str | None, Option(metavar="FG,BG", help="The scribbles' two labels, if not 1,2.")
    ] = None,
    reuse_hints: Annotated[
        bool, Option("--reuse-hints", help="Accept saved hints that were drawn on another image.")
    ] = False,
    spacing: Annotated[
        str | None,
        Option(metavar="A,B[,C]", help="Pixel size along each axis: Y,X or Z,Y,X; NIfTI X,Y,Z."),
    ] = None,
    channel_axis: Annotated[
        str, Option(metavar="AXIS", help="The stored axis that holds channels, or none.")
    ] = "auto",
    series: Annotated[
        int | None, Option(min=0, metavar="N", help="Which image of a TIFF that holds several.")
    ] = None,
) -> "files.Inputs":
    corners = _each(box, (4, 6), "--box", "X0,Y0,X1,Y1 or X0,Y0,X1,Y1,Z0,Z1")
    words: dict[str, Any] = {"auto": "auto", "none": None}
    axis = channel_axis.lower()
    return files.Inputs(
        scribbles=_one(scribbles, "--scribbles"),
        trimap=_one(trimap, "--trimap"),
        foreground=_one(foreground, "--foreground"),
        background=_one(background, "--background"),
        probability=_one(probability, "--probability"),
        labels=_one(labels, "--labels"),
        box=corners[0] if len(corners) == 1 else corners or None,
        click=_each(click, (2, 3), "--click", "X,Y or X,Y,Z"),
        not_click=_each(not_click, (2, 3), "--not", "X,Y or X,Y,Z"),
        points=_one(points, "--points"),
        cues=_cues(cue or []),
        background_label=background_label,
        unmarked_label=unmarked_label,
        boxes=_one(boxes, "--boxes"),
        scribble_values=_numbers(scribble_values, int, (2,), "--scribble-values", "FG,BG"),
        reuse_hints=reuse_hints,
        spacing=_numbers(spacing, float, (2, 3), "--spacing", "one number per axis, as in 2,1,1"),
        channel_axis=words[axis] if axis in words else _axis_number(axis),
        series=series,
    )


def _one(values: list[T] | None, option: str) -> T | None:
    """Refuse a repeated hint, of which Typer would silently keep the last."""
    if values and len(values) > 1:
        raise BadParameter(f"it is given {len(values)} times; give it once", param_hint=option)
    return values[0] if values else None


def _each(texts: list[str] | None, counts: tuple[int, ...], option: str, form: str) -> Any:
    return tuple(_numbers(text, float, counts, option, form) for text in texts or ())


def _cues(texts: list[str]) -> dict[str, Path] | None:
    cues = {}
    for text in texts:
        name, _, path = text.partition("=")
        if not name or not path or name in cues:
            fault = (
                f"{name!r} is given twice" if name in cues else f"expected NAME=PATH; got {text!r}"
            )
            raise BadParameter(fault, param_hint="--cue")
        cues[name] = Path(path).expanduser()  # Not every shell expands a ~ after the =.
    return cues or None


def _axis_number(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        message = f"expected a number, auto or none; got {text!r}"
        raise BadParameter(message, param_hint="--channel-axis") from None


def _numbers(
    text: str | None, kind: Callable[[str], T], counts: tuple[int, ...], option: str, form: str
) -> tuple[T, ...] | None:
    if text is None:
        return None
    try:
        numbers = tuple(map(kind, text.split(",")))
    except ValueError:
        numbers = ()
    if len(numbers) not in counts:
        raise BadParameter(f"expected {form}; got {text!r}", param_hint=option)
    return numbers


def with_inputs(command: Callable[..., None], several: bool = False) -> Callable[..., None]:
    """Show the hint and image options in place of a command's `inputs` parameter.

    The command receives their values as one `files.Inputs`. Only with `several` does it get the
    options that make sense for several objects alone.
    """
    every = inspect.signature(_inputs).parameters
    shared = {name: option for name, option in every.items() if several or name not in _SEVERAL}

    @functools.wraps(command)
    def run(**values: Any) -> None:
        inputs = _inputs(**{name: values.pop(name) for name in shared})
        command(inputs=inputs, **values)

    parameters = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for own in inspect.signature(command).parameters.values()
        for parameter in (shared.values() if own.name == "inputs" else [own])
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


with_object_inputs = functools.partial(with_inputs, several=True)
