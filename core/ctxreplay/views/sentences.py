"""Costs and findings as the sentences that screens, commands and reports share."""

from ctxreplay.analysis.billing.bill import Bill
from ctxreplay.analysis.billing.misses import CacheMiss
from ctxreplay.analysis.billing.parts import BillPart
from ctxreplay.analysis.cost import Cost
from ctxreplay.analysis.findings import Finding
from ctxreplay.analysis.forgetting.fixes import Fix
from ctxreplay.analysis.forgetting.verdict import Trace, Verdict
from ctxreplay.text.phrases import cost_difference, counted, dollars, listed, more_or_less

LAPSE_LIMITS = (
    "The rules read the wording alone. They miss most lapses that the user did not remark on, "
    "so finding none does not show that there were none."
)
UNKNOWN_LANGUAGE = (
    "in a language that the rules do not know, so lapses there are hardly ever found. They know "
    "English, Spanish, German, French, Portuguese, Japanese and Chinese."
)
EXAMPLE_BUDGET = "Nobody gave this budget: it is only an example, and not the bot's real limit."
FINDING_NAMES = {
    "lapse": "A reply shows that the bot forgot",
    "overflow": "A prompt does not fit",
    "system-gone": "The system prompt is lost",
    "unmet-need": "Something that was needed is lost",
    "invalid-tool-sequence": "A tool call and its result are parted",
    "high-fill": "The window is nearly full",
    "goal-gone": "The goal is lost",
    "result-cut-unread": "A tool result is cut before it is read",
    "needed-mid-prompt": "A needed value is only mid-prompt",
    "unexplained-drop": "The bill falls unexplained",
    "summary-lost-value": "A summary loses a value",
    "summary-invented-value": "A summary invents a value",
    "compaction-loop": "Summaries come too often",
    "stale-value": "An old value stays beside its update",
    "out-of-order": "Messages are out of order",
    "injected-instructions": "Data reads like an instruction",
    "reasoning-after-edit": "Thinking is sent after an edit",
    "duplicate-content": "The same text is sent twice",
    "oversized-result": "A tool result is oversized",
    "unused-tools": "Tools are never called",
    "cache-breaks": "The cache keeps breaking",
    "cache-misses": "Cache misses add to the bill",
    "fixed-prompt": "The fixed prompt is large",
}
"""For a list over many sessions, in which no one finding's title would do."""


def lapse_advice(found: Trace) -> str:
    """What to do about a lapse whose source was not lost, or is not known to have been."""
    if found.break_even:
        return (
            f"If it was lost, the fix is to keep at least {counted(found.break_even, 'message')}, "
            "or to keep all that the user says (the policy keep-user)."
        )
    if found.verdict in (Verdict.PRESENT, Verdict.PRESENT_IN_SUMMARY):
        return (
            "More memory would not have helped. Repeat what matters near the end of the prompt, "
            "or tell the bot to check what it has been given before it answers."
        )
    return ""


def cost_sentence(cost: Cost) -> str:
    reuse = f"{cost.reuse:.0%} of the prompt tokens read from the cache"
    if cost.dollars is None:
        weighted = f"{cost.weighted_tokens:,.0f} weighted tokens"
        return f"No price is known for this model: {weighted}, with {reuse}."
    extra = cost.summariser_cost
    summariser = f", {dollars(extra)} of it for the summariser" if extra else ""
    fetched = cost.refetch.dollars
    again = f" Fetching again what was dropped may add {dollars(fetched)}." if fetched else ""
    return f"Modelled input cost: {dollars(cost.dollars)}{summariser}, with {reuse}.{again}"


def cost_change(cost: Cost, recorded: Cost) -> str:
    saving = cost.saving(recorded)
    money = "" if recorded.dollars is None else f" ({dollars(recorded.dollars)})"
    change = cost_difference(-saving.net, "as-recorded")
    lead = "With what is fetched again, that" if cost.refetch.tokens else "That"
    return f"{lead} is {change}{money}. {saving.doubts(len(cost.turns))}".strip()


def bill_sentence(bill: Bill | None) -> str:
    if bill is None:
        return "The log records no bill."
    lead = "Part of the bill" if bill.omissions else "The real bill"
    lead += f", with {counted(bill.started, 'session')} that it started" if bill.started else ""
    tokens = f"{bill.prompt_tokens:,} prompt tokens ({bill.cached_tokens:,} cached)"
    if bill.input_cost is None or bill.output_cost is None:
        said = [f"{lead}: {tokens}, at an unknown price."]
    else:
        prompts, output = dollars(bill.input_cost), dollars(bill.output_cost)
        fees = f" Web searches add {dollars(bill.search_cost)}." if bill.search_cost else ""
        said = [f"{lead}: {prompts} for {tokens}, and {output} for output.{fees}"]
    if bill.omissions:
        said.append(f"It leaves out {listed(bill.omissions, len(bill.omissions))}.")
    return " ".join([*said, *(f"{doubt[0].upper()}{doubt[1:]}." for doubt in bill.doubts)])


def part_figures(part: BillPart) -> str:
    money = "" if part.dollars is None else f"{dollars(part.dollars)} · "
    return f"{money}{part.share:.0%}" + (f" · {part.tokens:,} tokens" if part.tokens else "")


def miss_figures(miss: CacheMiss) -> str:
    return f"{miss.tokens:,} tokens" + (f" ({dollars(miss.dollars)})" if miss.dollars else "")


def findings_headline(findings: list[Finding], has_caveats: bool = False) -> str:
    if findings:
        worst, dearest = findings[0], max(findings, key=lambda one: one.dollars or 0)
        said = f"{counted(len(findings), 'finding')}. The worst: {worst.brief or worst.title}"
        return said if dearest is worst else f"{said} The dearest: {dearest.title}"
    if has_caveats:
        return "No findings in what could be read of this log."
    return "Nothing wrong or wasteful was found."


def stakes(finding: Finding) -> str:
    money = f" ({dollars(finding.dollars)})" if finding.dollars else ""
    turns = f"{'turn' if len(finding.turns) == 1 else 'turns'} {listed(finding.turns)}"
    if finding.is_summed:
        return (
            f"{finding.tokens:,} tokens{money}, summed over the turns that carry it · from {turns}"
        )
    summed = " summed over" if finding.turns[1:] else " at"
    return f"{finding.tokens:,} tokens{money}{summed} {turns}"


def fix_effects(fix: Fix) -> str:
    change = more_or_less(fix.cost_change)
    money = f" ({dollars(abs(fix.dollars_change))})" if fix.dollars_change else ""
    cost = "Costs about the same" if abs(fix.cost_change) < 0.005 else f"Costs {change}{money}"
    displaced = counted(len(fix.displaced), "other item") if fix.displaced else "nothing"
    return f"{cost}, and pushes out {displaced}."
