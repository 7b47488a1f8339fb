"""`pam-seg learn`."""

import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from pam_seg import files, mrf, plots, segmentation
from pam_seg.cli import options, output
from pam_seg.cli.examples import read_examples


@options.with_inputs
def learn(
    given: Annotated[
        list[Path],
        Argument(
            metavar="FOLDER",
            help="A folder with images/ and truth/. With --strokes: images, or folders of them.",
        ),
    ],
    path: Annotated[Path, Option("-o", "--output", metavar="MODEL", help="The JSON to write.")],
    inputs: "files.Inputs",
    strokes: Annotated[
        Path | None,
        Option(
            metavar="PATH",
            help="Learn from a few strokes instead of true masks: labels 1 and 2, or green and "
            "red. A folder paired by stem, or one file. Unpainted images are passed over.",
        ),
    ] = None,
    base: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Keep this model's predictors, and learn only weights and noise. "
            "The shipped ones are scribbles, box, trimap, probability and sam.",
        ),
    ] = None,
    foreground_value: options.ForegroundValue = None,
    ignore_value: options.IgnoreValue = None,
    overwrite: options.Overwrite = False,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Learn a model from images and their true masks, or a few strokes.

    Give hints of the kind that you will give to `segment`. Without hints the model is fully
    automatic. With true masks, a plot of the moment gaps goes beside the model.
    """
    if strokes is None and len(given) > 1:
        raise BadParameter("give one folder with images/ and truth/, or images with --strokes")
    if strokes is not None and (foreground_value, ignore_value) != (None, None):
        raise BadParameter("name their labels with --scribble-values", param_hint="--strokes")
    plot = path.with_name(f"{path.stem}_gaps.png")
    base_model = options.load_model(base)
    with files.dask_executor(scheduler) as executor, warnings.catch_warnings():
        warnings.simplefilter("ignore", mrf.NotConvergedWarning)  # Said below, in plain words.
        if strokes is None:
            found = read_examples(
                given[0], inputs, foreground_value, ignore_value, workers, executor
            )
        else:
            found = files.read_strokes(
                given,
                strokes,
                inputs,
                workers=workers,
                executor=executor,
                progress=output.progress(),
            )
            output.print_failures(found.failures)
        outputs = files.OutputFolder.open(path.parent, (*found.files, base), overwrite=overwrite)
        source = files.Source.of_folder(strokes or given[0], path.parent)
        outputs.require_free((path.name, plot.name), source)
        model = segmentation.fit(
            found.examples,
            base=base_model,
            rng=seed,
            workers=found.workers,
            executor=executor,
            progress=output.progress(every_stage=True),
        )
    writers: dict[str, Any] = {path.name: model.save}
    if model.history is not None:  # Strokes match no moments, and nor does a lone hinted image.
        writers[plot.name] = plots.moment_gaps(model.history, list(model.weights)).savefig
    outputs.write(writers, source)
    if as_json:
        facts = {"kind": model.kind, "converged": model.converged, "weights": dict(model.weights)}
        counts = {"examples": len(found.examples), "failures": list(map(asdict, found.failures))}
        output.print_json({"model": path, "plot": model.history and plot} | facts | counts)
    else:
        if model.history is not None:
            rows = [(name, f"{weight:.4f}") for name, weight in model.weights.items()]
            output.print_table(["cue", "weight"], rows)
        examples = f"{len(found.examples)} example{'s' * (len(found.examples) > 1)}"
        output.print_line(f"Learned from {examples}; kind: {model.kind}.")
        output.print_line(f"Wrote {path} and {plot}." if model.history else f"Wrote {path}.")
    if not model.converged:
        output.print_note(
            "Learning has not converged: the samples' features still differ from the truth's. "
            f"See {plot}, and check the model with `pam-seg evaluate`; more examples may help."
        )
    output.exit_if(found.failures)
