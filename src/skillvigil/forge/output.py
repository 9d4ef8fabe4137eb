"""Formats the tables that `forge` and `repair` print."""

from collections.abc import Sequence

from skillvigil.common.columns import columns
from skillvigil.common.domain import Usage
from skillvigil.common.money import describe_usage
from skillvigil.common.text import one_line, pluralize
from skillvigil.forge.goldens import GoldenSplit
from skillvigil.forge.result import ForgeResult
from skillvigil.forge.tester_scoring import Candidate


def describe_split(goldens: GoldenSplit) -> str:
    bad = sum(len(golden.bad) for golden in goldens.training)
    parts = f"{pluralize(len(goldens.shown), 'golden')} shown, {len(goldens.unseen)} unseen"
    return f"{parts}, {len(goldens.held_back)} held back; {pluralize(bad, 'bad output')} to catch"


def tournament_table(candidates: Sequence[Candidate], winner: Candidate | None) -> str:
    rows: list[tuple[str, ...]] = [("candidate", "precision", "recall", "mistakes", "")]
    for candidate in candidates:
        score = candidate.score
        mistakes = f"{sum(decision.mistaken for decision in score.rulings)} of {len(score.rulings)}"
        figures = ["-"] * 3 if score.out else [f"{score.precision:.2f}", f"{score.recall:.2f}", mistakes]
        rows.append((candidate.name, *figures, "wins" if candidate is winner else one_line(score.out, 120)))
    return columns(rows, indent=4)


def summary(result: ForgeResult) -> str:
    calls = sum(spent.calls for spent in result.spent.values())
    rows = [("phase", "calls", "share", "tokens", "seconds")]
    for name, spent in result.spent.items():
        tokens = spent.input_tokens + spent.output_tokens
        share = f"{spent.calls / (calls or 1):.0%}"
        rows.append((name, f"{spent.calls:,}", share, f"{tokens:,}", f"{spent.seconds:.1f}"))
    rows.append(("all", f"{calls:,} of {result.max_calls:,}", "", "", ""))
    cases = [(one_line(case.id, 60), case.agent, case.before, case.after or "-") for case in result.cases]
    parts = [columns([("case", "agent", "before", "after"), *cases]) if cases else "", columns(rows)]
    parts.append(f"In all, {describe_usage(sum((spent.usage for spent in result.spent.values()), Usage()))}.")
    parts.append(result.explanation and f"The author says: {one_line(result.explanation, 2000)}")
    parts += [*result.notes, f"{result.skill}: {result.stop}: {one_line(result.reason, 600)}"]
    return "\n\n".join(filter(None, parts))
