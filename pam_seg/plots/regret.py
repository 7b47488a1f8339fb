"""Chart how online learners fared: their regret, and their weights on the experts."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pam_seg.plots import look
from pam_seg.plots.charts import add_legend, style_axes

if TYPE_CHECKING:
    from pam_seg.experts import Comparison

_COLUMNS = 4
_EXPERT_COLOURS = ("#23568f", "#2b9a9c", "#93d07a", "#f2c14e", "#f8855f", "#b3367a", "#4d1670")
_LONGEST_NAME = 24


def regret_and_weights(comparison: "Comparison") -> Figure:
    """Plot each learner's regret over time and, below it, each one's weights on the experts.

    The seven experts with the most weight are told apart; the others share one band.
    """
    columns = min(_COLUMNS, len(comparison.reports))
    rows = -(-len(comparison.reports) // columns)
    figure = Figure(figsize=(11, 3.6 + 2 * rows), layout="constrained")
    halves = figure.add_gridspec(2, height_ratios=(3.6, 2 * rows))
    upper, lower = figure.add_subfigure(halves[0]), figure.add_subfigure(halves[1])
    _draw_regret(upper.subplots(), comparison)

    steps = comparison.weight_steps
    usage = sum(weights.sum(axis=0) for weights in comparison.weights.values())
    named, others = np.split(np.argsort(-usage, kind="stable"), [len(_EXPERT_COLOURS)])
    named.sort()
    labels = [_shortened(comparison.experts[i]) for i in named]
    labels += [f"{len(others)} more"] * bool(len(others))
    for k, (name, weights) in enumerate(comparison.weights.items()):
        axes = lower.add_subplot(rows, columns, k + 1)
        style_axes(axes, name, "", "" if k % columns else "weight")
        shares = np.c_[weights[:, named], weights[:, others].sum(axis=1)].T[: len(labels)]
        # Each step's weights last until the next step shown.
        bands = axes.stackplot(
            np.r_[steps, steps[-1] + 1],
            np.c_[shares, shares[:, -1]],
            colors=(*_EXPERT_COLOURS, look.RULE),
            step="post",
            linewidth=0,
        )
        axes.set(xlim=(1, steps[-1] + 1), ylim=(0, 1), yticks=(0, 0.5, 1))
        axes.locator_params("x", nbins=3, integer=True)
    add_legend(lower, bands, labels)
    return figure


def _draw_regret(axes: Axes, comparison: "Comparison") -> None:
    style_axes(axes, "Regret against the best expert so far", "step", "expected regret")
    axes.axhline(0, color=look.FAINT_INK, linewidth=0.8)
    steps = comparison.weight_steps
    for name, report in comparison.reports.items():
        bound = "no bound" if report.bound is None else f"bound {report.bound:.3g}"
        label = f"{name}: {report.regret:.3g} ({bound})"
        axes.plot(np.r_[0, steps], np.r_[0, report.regret_curve[steps - 1]], label=label)
    axes.set_xlim(0, steps[-1])
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)


def _shortened(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
