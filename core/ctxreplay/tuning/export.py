"""A search's scores as a table, with a row for each session and policy."""

import io
from typing import Literal

import numpy as np
import pyarrow as pa

from ctxreplay.text.safe_csv import safe_csv
from ctxreplay.tuning.candidates import variation
from ctxreplay.tuning.result import Tuning
from ctxreplay.tuning.scoring import Metric


def exported(tuning: Tuning, format: Literal["csv", "parquet"]) -> bytes:
    table = _table(tuning)
    if format == "csv":
        return safe_csv([table.column_names, *zip(*table.to_pydict().values(), strict=True)])
    from pyarrow import parquet

    parquet.write_table(table, file := io.BytesIO())
    return file.getvalue()


def _table(tuning: Tuning) -> pa.Table:
    policies, sessions = [one.policy for one in tuning.candidates], tuning.sessions
    columns: dict[str, object] = {
        "session": [id for id in sessions for _ in policies],
        "policy": [policy.name for policy in policies] * len(sessions),
        "room": pa.array([policy.budget.room for policy in policies] * len(sessions), pa.int64()),
    }
    for score, values in zip(Metric, tuning.scores.reshape(-1, len(Metric)).T, strict=True):
        is_count = not score.name.endswith(("DOLLARS", "WEIGHTED_TOKENS"))
        columns[score.name.lower()] = (
            values.astype(int) if is_count else pa.array(values, mask=np.isnan(values))
        )
    columns["variation"] = list(map(variation, policies)) * len(sessions)
    return pa.table(columns)
