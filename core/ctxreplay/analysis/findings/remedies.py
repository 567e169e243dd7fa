"""Remedies in the settings of the agent or API that wrote a log, from `remedies.toml`."""

import tomllib
from dataclasses import replace
from functools import cache
from pathlib import Path

from ctxreplay.analysis.findings.finding import Evidence, Finding
from ctxreplay.model import Session


def for_agent(seen: Evidence, finding: Finding) -> Finding:
    """A simulation keeps the check's own remedy, which is a change to its policy."""
    own = seen.replay.policy.follows_log and remedy(seen.replay.session, finding.code)
    return replace(finding, remedy=own) if own else finding


def remedy(session: Session, case: str) -> str | None:
    return (_remedies()["any"] | _remedies().get(session.format, {})).get(case)


@cache
def _remedies() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name("remedies.toml").read_text("utf-8"))
