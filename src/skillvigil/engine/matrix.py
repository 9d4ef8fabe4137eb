"""A plan as a GitHub Actions matrix."""

from collections import defaultdict

from skillvigil.engine.plan import Plan, shards_of
from skillvigil.engine.selection import MAX_SHARDS
from skillvigil.text import one_line


def matrix(plan: Plan, shards: int | None) -> dict[str, list[dict[str, str]]]:
    """One job a skill, as far as GitHub's limit allows. No job is empty."""
    total = min(shards or MAX_SHARDS, len(plan.targets))
    names = defaultdict(list)
    for target, shard in zip(plan.targets, shards_of(plan.targets, total), strict=True):
        names[shard].append(one_line(target.skill.name, 64))
    return {
        "include": [
            {"shard": f"{shard}/{total}", "name": first + (f" and {len(rest)} more" if rest else "")}
            for shard, (first, *rest) in sorted(names.items())
        ]
    }
