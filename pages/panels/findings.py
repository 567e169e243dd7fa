"""Findings as rows, and the way from one to its evidence."""

from collections.abc import Sequence

from ctxreplay.analysis.findings import Finding, Severity
from ctxreplay.charts import style
from ctxreplay.views.sentences import stakes
from pages.shell import frame
from pages.shell.selection import Selection
from pages.state import url_state
from pages.widgets import rows

_COLOURS = {Severity.FAULT: style.ALERT, Severity.RISK: "#E69F00", Severity.WASTE: style.INK}


def show(selection: Selection, findings: Sequence[Finding], is_brief: bool = False) -> None:
    def as_row(finding: Finding) -> rows.Row:
        return rows.Row(
            label=finding.severity.name.lower(),
            text=finding.title,
            tag="" if is_brief else finding.code,
            colour=_COLOURS[finding.severity],
            detail="" if is_brief else f"{finding.remedy}\n{stakes(finding)}",
            value=finding.code,
        )

    def open(code: str) -> None:
        finding = next(one for one in findings if one.code == code)
        block = "" if finding.block is None else selection.session.blocks[finding.block].id
        url_state.update(turn=finding.turn, block=block, fact=finding.fact)
        frame.go(frame.FORGET if finding.fact else frame.HOME)

    rows.show(findings, as_row, "findings", open, look="" if is_brief else "wrapped")
