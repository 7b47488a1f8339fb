"""Charts of learning and of evaluation, as matplotlib figures that need no pyplot."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase

from pam_seg.plots import look

if TYPE_CHECKING:
    from pam_seg.mrf import History
    from pam_seg.segmentation import Evaluation

_BLUE = "#23568f"
_MOST_NAMES = 20  # ten colours in two line styles


def moment_gaps(history: "History", names: Sequence[str] | None = None) -> Figure:
    """Plot the weights of a fit, and its moment gaps, step by step.

    Each gap is averaged over the later half of the steps so far, and shown in units of its
    root mean square over the run. The gaps of a converged fit end near 0, but for that of an
    edge weight held at 0.

    Parameters
    ----------
    history : History
        From `match_moments` or `Model.history`.
    names : sequence of str, optional
        One for each weight.
    """
    if history is None:
        raise ValueError("there is no history to plot: a model loses it when saved")
    steps, count = history.weights.shape
    labels = [f"weight {k}" for k in range(count)] if names is None else list(names)
    if len(labels) != count:
        raise ValueError(f"the history has {count} weights, but there are {len(labels)} names")
    step = np.arange(1, steps + 1)
    sums = np.vstack([np.zeros(count), history.gaps.cumsum(axis=0)])
    means = (sums[step] - sums[step // 2]) / (step - step // 2)[:, np.newaxis]
    sizes = np.sqrt(np.mean(history.gaps**2, axis=0))

    figure = Figure(figsize=(10, 4), layout="constrained")
    charts = {
        "Moment gaps: truth minus samples": ("mean gap / RMS", means / np.where(sizes, sizes, 1)),
        "Weights": ("weight", history.weights),
    }
    for axes, (title, (unit, values)) in zip(figure.subplots(1, 2), charts.items(), strict=True):
        style_axes(axes, title, "step", unit)
        axes.axhline(0, color=look.FAINT_INK, linewidth=0.8)
        lines = axes.plot(step, values, linewidth=1.3)
        for line in lines[10:]:
            line.set_linestyle("--")
    add_legend(figure, lines[:_MOST_NAMES], labels[:_MOST_NAMES])
    return figure


def reliability(evaluation: "Evaluation") -> Figure:
    """Plot how often pixels are foreground against their probability; the diagonal is ideal."""
    bins = evaluation.reliability
    if bins is None:
        raise ValueError("a reliability diagram needs probabilities: evaluate with samples")
    figure = Figure(figsize=(5, 6), layout="constrained")
    curve, counts = figure.subplots(2, sharex=True, height_ratios=(4, 1))
    title = f"Reliability (Brier score {evaluation.overall['brier']:.4f})"
    style_axes(curve, title, "", "share that is truly foreground")
    used = bins.pixels > 0
    curve.plot([0, 1], [0, 1], "--", color=look.FAINT_INK, linewidth=1, label="perfect")
    curve.plot(bins.predicted[used], bins.observed[used], "o-", color=_BLUE, label="observed")
    curve.legend(frameon=False, loc="upper left")
    style_axes(counts, "", "probability of foreground", "unmarked pixels")
    edges = np.linspace(0, 1, len(used) + 1)
    counts.stairs(bins.pixels, edges, fill=True, color=_BLUE, alpha=0.6)
    counts.set_yscale("log" if used.any() else "linear")
    return figure


def add_legend(figure: FigureBase, handles: Sequence[Artist], labels: Sequence[str]) -> None:
    """Put a legend beside the charts, with a user's names just as they are spelled."""
    blank = [" "] * len(labels)
    legend = figure.legend(handles, blank, loc="outside right upper", frameon=False, fontsize=9)
    # Set afterwards, as a legend would drop "_name" and read "$name$" as mathematics.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)


def style_axes(axes: Axes, title: str, x_label: str, y_label: str) -> None:
    """Label a chart, and give it the look that all share."""
    axes.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    axes.set_title(title, loc="left", color=look.INK)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color=look.RULE, linewidth=0.5)
