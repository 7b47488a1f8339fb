"""Read experts' losses, or their forecasts and the outcomes, from tables."""

import logging
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from pam_seg.files.tables.reading import Table, is_number, read_table

_LABEL_NAME = re.compile(
    r"|#|t|id|index|row|step|round|trial|period|time|timestamp|date|datetime|hour|day|week|month"
    r"|quarter|year|unnamed: 0",
    re.IGNORECASE,
)
_SUMMARY_LABEL = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)
_FAILED_NUMBER = re.compile(r"|[-+]?(nan|inf|infinity)|n/?a|null|-|#.*", re.IGNORECASE)
_ABSENT = re.compile(r"|nan|#?n/?a|null", re.IGNORECASE)
_DATE = re.compile(r"\d{4}([-/.]\d\d(\D.*)?)?")
# Shorter columns show a pattern by chance.
_PATTERN_ROWS = 5

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class ExpertTable:
    """The experts' columns of a table, with one row a step, from top to bottom.

    Attributes
    ----------
    names : tuple of str
    values : ndarray, shape (T, n)
        Losses, or forecasts if there are outcomes. The forecast of an absent expert is NaN.
    outcomes : ndarray, shape (T,), or None
        NaN where not yet known.
    skipped : tuple of str
        A description of each column and row that was left out.
    labels : dict of str to tuple of str
        The cells of the columns that name the rows, such as dates.
    """

    names: tuple[str, ...]
    values: np.ndarray
    outcomes: np.ndarray | None
    skipped: tuple[str, ...]
    labels: dict[str, tuple[str, ...]] = field(default_factory=dict)


def read_experts(
    path: str | os.PathLike[str],
    *,
    outcomes: str | os.PathLike[str] | None = None,
    outcome_column: str | None = None,
    experts: Sequence[str] | None = None,
    decimal: str | None = None,
) -> ExpertTable:
    """Read a table with one column for each expert, in any form that `read_table` takes.

    Parameters
    ----------
    path : path
        Non-negative losses; or forecasts, if `outcomes` or `outcome_column` is given. Forecasts
        and outcomes may be empty, "NA" or "NaN".
    outcomes : path, optional
        A second table, with the outcome of each row. It may end early if both tables have a
        column such as "date".
    outcome_column : str, optional
        The outcomes' column: in the second table if there is one, or else in the first.
    experts : sequence of str, optional
        The experts' columns. By default all but text, and those named like a date or a counter.
    decimal : {".", ","}, optional
    """
    table, skipped = _without_summary(read_table(path, decimal=decimal))
    observed, taken = None, ""
    if outcomes is not None:
        second, _ = _without_summary(read_table(outcomes, decimal=decimal))
        name = outcome_column or _only_number_column(second)
        observed = _with_gaps(second, [name])[0]
        _check_paired(table, second)
        observed = np.r_[observed, np.full(len(table) - len(second), np.nan)]
        # A copy of the outcomes would be an expert who knows the future.
        if name in table and (
            outcome_column or table.text(name)[: len(second)] == second.text(name)
        ):
            taken = name
    elif outcome_column is not None:
        observed, taken = _with_gaps(table, [outcome_column])[0], outcome_column
    others = [name for name in table.names if not taken or _key(name) != _key(taken)]
    names = list(experts or _number_columns(table, others))
    if observed is None:
        columns = [table.numbers(name) for name in names]
    else:
        names = names if experts else [n for n in names if not _absent(table.text(n)).all()]
        columns = _with_gaps(table, names)
    if len(names) < 2:
        raise ValueError(f"{table.path} needs columns of numbers for two experts; found {names}")
    if taken and _key(taken) in map(_key, names):
        raise ValueError(f"the column {taken!r} cannot be both the outcome and an expert")
    values = np.stack(columns, axis=1)
    if not experts:
        _check_no_counter(table, names[0], columns[0])
    _check_no_totals(table, values)
    if observed is None and values.min() < 0:
        row, column = np.argwhere(values < 0)[0]
        raise ValueError(
            f"{table.where(row, names[column])}: the loss {values[row, column]:g} is negative; "
            "add one constant to all losses, or give outcomes if these are forecasts"
        )
    if (silent := np.isnan(values).all(axis=1)).any():
        raise ValueError(f"{table.path}, line {table.lines[silent.argmax()]} holds no forecast")
    used = set(map(_key, names))
    unused = {name: table.text(name) for name in others if _key(name) not in used}
    skipped += [f"column {name!r}" for name in unused]
    labels = {
        n: cells for n, cells in unused.items() if _LABEL_NAME.fullmatch(n) or not _numeric(cells)
    }
    for name in filter(lambda name: _runs_backwards(labels[name]), labels):
        _log.warning(
            "The column %r has the latest date first, but rows are played from the top, so each is "
            "forecast from later ones; sort them oldest first",
            name,
        )
    return ExpertTable(tuple(names), values, observed, tuple(skipped), labels)


def _runs_backwards(cells: Sequence[str]) -> bool:
    """Tell whether these are dates, year first, that fall from row to row."""
    is_falling = cells[0] > cells[-1] and all(a >= b for a, b in pairwise(cells))
    return is_falling and all(map(_DATE.fullmatch, cells))


def _absent(cells: Sequence[str]) -> np.ndarray:
    return np.array([_ABSENT.fullmatch(cell) is not None for cell in cells])


def _with_gaps(table: Table, names: Sequence[str]) -> list[np.ndarray]:
    """Return columns of numbers, with NaN for the cells that say they have none."""
    zeroed = (tuple("0" if _ABSENT.fullmatch(c) else c for c in cells) for cells in table.columns)
    whole = replace(table, columns=tuple(zeroed))
    return [np.where(_absent(table.text(name)), np.nan, whole.numbers(name)) for name in names]


def _key(name: str) -> str:
    return name.strip().casefold()


def _without_summary(table: Table) -> tuple[Table, list[str]]:
    """Drop the rows at the bottom that are labelled as totals or means."""
    end = len(table)
    while end > 1 and any(_SUMMARY_LABEL.fullmatch(column[end - 1]) for column in table.columns):
        end -= 1
    skipped = [f"the summary on line {line}" for line in table.lines[end:]]
    columns = tuple(column[:end] for column in table.columns)
    return replace(table, columns=columns, lines=table.lines[:end]), skipped


def _number_columns(table: Table, names: Sequence[str]) -> list[str]:
    """Return the columns that are meant as numbers, even if reading them will fail."""
    return [name for name in names if not _is_label(table, name) and _numeric(table.text(name))]


def _is_label(table: Table, name: str) -> bool:
    """Tell whether a column is named like a date or a counter, refusing one that belies it."""
    if not _LABEL_NAME.fullmatch(name):
        return False
    cells = table.text(name)
    if all(map(is_number, cells)) and not all(map(str.isdigit, cells)):
        steps = np.diff(table.numbers(name))
        if (steps > 0).any() and (steps < 0).any():
            raise ValueError(
                f"{table.path}: the column {name!r} is named like a label, but its numbers rise "
                "and fall; name the columns to use"
            )
    return True


def _numeric(cells: Sequence[str]) -> bool:
    bare = (re.sub(r"^[$€£¥]\s*|\D+$", "", cell) for cell in cells)
    return any(map(is_number, bare)) or all(map(_FAILED_NUMBER.fullmatch, cells))


def _only_number_column(table: Table) -> str:
    names = _number_columns(table, table.names)
    if len(names) != 1:
        raise ValueError(f"{table.path}: name the outcome column, one of {list(table.names)}")
    return names[0]


def _check_paired(forecasts: Table, outcomes: Table) -> None:
    """Refuse tables whose rows cannot be paired, by their number or by a label such as a date."""
    shared = [n for n in forecasts.names if n and n in outcomes and _LABEL_NAME.fullmatch(n)]
    if len(forecasts) < len(outcomes) or (len(forecasts) > len(outcomes) and not shared):
        raise ValueError(
            f"{forecasts.path} has {len(forecasts)} rows, but {outcomes.path} has {len(outcomes)}; "
            "write NA for an outcome that is not yet known"
        )
    for name in shared:
        pairs = zip(forecasts.text(name), outcomes.text(name), strict=False)
        for row, (ours, theirs) in enumerate(pairs):
            if ours != theirs:
                raise ValueError(
                    f"{forecasts.where(row, name)} is {ours!r}, but "
                    f"{outcomes.where(row, name)} is {theirs!r}"
                )


def _check_no_counter(table: Table, name: str, values: np.ndarray) -> None:
    steps = np.diff(values)
    if len(values) >= _PATTERN_ROWS and steps[0] >= 1 and (steps == round(steps[0])).all():
        raise ValueError(
            f"{table.path}: the column {name!r} rises evenly, like a counter or a date; "
            "name the experts' columns, or call this one 'step'"
        )


def _check_no_totals(table: Table, values: np.ndarray) -> None:
    above, last = values[:-1], values[-1]
    summed = len(above) >= _PATTERN_ROWS and (last > above.max(axis=0)).all()
    if summed and np.allclose(last, above.sum(axis=0), rtol=1e-6, atol=0):
        raise ValueError(
            f"{table.path}, line {table.lines[-1]} holds the sums of the rows above; remove it"
        )
