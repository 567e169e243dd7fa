"""Findings: what is wrong or wasteful in a replay. Each check reports its cases as one."""

from ctxreplay.analysis.findings import hazards, losses, summarising, waste
from ctxreplay.analysis.findings.finding import Evidence, Finding, Severity

__all__ = ["Evidence", "Finding", "Severity", "find"]


def find(seen: Evidence) -> list[Finding]:
    """Runs every check. The worst finding comes first."""
    checks = (*losses.CHECKS, *summarising.CHECKS, *hazards.CHECKS, *waste.CHECKS)
    found = [finding for check in checks for finding in check(seen)]
    return sorted(found, key=lambda finding: (-finding.severity, -finding.tokens))
