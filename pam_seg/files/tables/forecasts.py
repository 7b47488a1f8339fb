"""Write a combined forecast, and the weights behind it, as a table."""

import math
import os
from pathlib import Path
from typing import TYPE_CHECKING

from pam_seg.files.tables.losses import ExpertTable
from pam_seg.files.tables.writing import write_table

if TYPE_CHECKING:
    from pam_seg.experts import Aggregation


def write_forecast(path: str | os.PathLike[str], table: ExpertTable, report: "Aggregation") -> None:
    """Write a CSV row for each of the table's: its labels, forecast, outcome and weights."""
    if table.outcomes is None:
        raise ValueError("the table holds losses, not forecasts")
    header = [*table.labels, "forecast", "outcome", *(f"weight of {n}" for n in table.names)]
    outcomes = ["" if math.isnan(outcome) else outcome for outcome in table.outcomes.tolist()]
    columns = *table.labels.values(), report.forecast.tolist(), outcomes, *report.weights.T.tolist()
    write_table(Path(path), header, zip(*columns, strict=True))
