"""The figures of docs/experts.md."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pam_seg import experts
from pam_seg.experts.unbounded import Gamma

LAWS = (experts.Gumbel, experts.Laplace, experts.Exponential, experts.Uniform)


def two_experts(axes: Axes) -> None:
    gaps = np.linspace(0, 5, 200)
    for law in LAWS:
        axes.plot(gaps, law().trailing_probability(gaps), label=law.__name__)
    axes.set(title="Choosing the trailing expert of two", xlabel="gap / scale")
    axes.set_ylabel("probability")


def gumbel_and_hedge(axes: Axes, draws: int = 100_000) -> None:
    losses = np.arange(5) / 2
    hedge = experts.Hedge(len(losses), rate=1.0)
    hedge.update(losses)
    axes.bar(losses, hedge.probabilities(), width=0.35, color="0.85", label="Hedge")
    noise = experts.Gumbel().draw(np.random.default_rng(0), (draws, len(losses)))
    for sign, marker, label in [(-1, "o", "Gumbel subtracted"), (1, "x", "Gumbel added")]:
        counts = np.bincount((losses + sign * noise).argmin(axis=1), minlength=len(losses))
        axes.plot(losses, counts / draws, marker, label=label)
    axes.set(title="Gumbel noise is Hedge", xlabel="cumulative loss", ylabel="share of choices")


def leader_fails(axes: Axes, steps: int = 400) -> None:
    game = experts.alternating_game(steps)
    learners = experts.standard_learners(2, steps)
    for name in ("leader", "hedge", "adahedge", "fpl", "prot"):
        curve = experts.play(learners[name], game).regret_curve
        axes.loglog(np.arange(2, steps + 1, 2), curve[1::2], label=name)
    axes.set(title="The alternating game", xlabel="step", ylabel="regret")


def growing_losses(axes: Axes, title: str, sizes: np.ndarray, gamma: Gamma) -> None:
    game = experts.chasing_game(sizes)
    volume = experts.volume(game)
    shown = np.unique(np.geomspace(1, len(game) / 2, 60).astype(int)) * 2
    for name, learner in [("leader", experts.FollowTheLeader(2)), ("prot", experts.Prot(2, gamma))]:
        share = experts.play(learner, game).regret_curve / volume
        axes.loglog(shown, share[shown - 1], label=name)
    bounds = [experts.prot_bounds(game[:t], gamma) for t in shown]
    for kind, style in [("main", "--"), ("general", ":")]:
        shares = [getattr(bound, kind) / bound.volume for bound in bounds]
        axes.loglog(shown, shares, style, color="C1", label=f"{kind} bound")
    axes.set(title=title, xlabel="step t", ylabel="regret / volume")


def bounded() -> Figure:
    figure = Figure(figsize=(12, 3.6), dpi=80, layout="constrained")
    charts = (two_experts, gumbel_and_hedge, leader_fails)
    for axes, draw in zip(figure.subplots(1, 3), charts, strict=True):
        draw(axes)
    return finished(figure)


def unbounded() -> Figure:
    figure = Figure(figsize=(10, 3.6), dpi=80, layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    t = np.arange(1, 100_001.0)
    growing_losses(left, "Losses $t^2$, $\\gamma = \\min(1, 3/t)$", t**2, lambda t: min(1, 3 / t))
    sizes = np.diff(np.exp(t**0.4), prepend=0)
    growing_losses(right, "Volume $\\exp(t^{0.4})$, $\\gamma = t^{-0.6}$", sizes, 0.6)
    return finished(figure)


def finished(figure: Figure) -> Figure:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False)
    return figure
