"""The arms side by side, in Markdown."""

from collections import Counter
from collections.abc import Mapping, Sequence

from timing import covered

from arms.rows import Row
from mullover.evaluation.statistics import paired, wilson


def table(arms: Mapping[str, Sequence[Row]], against: str) -> str:
    models = sorted({model for rows in arms.values() for row in rows for model in row.by_model})
    models = models if len(models) > 1 else []
    head = ["Arm", "Right", "Accuracy (95%)", "Verified, no doubt", "False claims"]
    head += ["Doubted (right)", "Crashes", "Calls", "Tokens in", "Tokens out", "Time"]
    head += [f"Tokens of `{model}`" for model in models]
    if against:
        head += [f"Points above `{against}` (95%)", f"Tokens, to `{against}`'s"]
    lines = [head, ["---"] * len(head)]
    for name, rows in arms.items():
        other = () if name == against else arms.get(against, ())
        cells = [*_alone(rows), *(_tokens_of(model, rows) for model in models)]
        lines.append([f"`{name}`", *cells, *(_beside(rows, other) if against else ())])
    note = "Calls and tokens are means for a problem. Time is the whole arm's, start-up aside."
    note += " A peer's answer counts as verified if it handed that in."
    return "\n".join([*(f"| {' | '.join(line)} |" for line in lines), "", note])


def _alone(rows: Sequence[Row]) -> list[str]:
    n, right = len(rows), sum(row.right for row in rows)
    low, high = wilson(right, n)
    doubted = [row for row in rows if row.doubts]
    return [
        f"{right} of {n}",
        f"{right / n:.0%} ({low:.0%} to {high:.0%})",
        str(sum(row.claimed for row in rows)),
        str(sum(row.claimed and not row.right for row in rows)),
        f"{len(doubted)} ({sum(row.right for row in doubted)})",
        str(sum(row.crashed for row in rows)),
        f"{sum(row.calls for row in rows) / n:.1f}",
        f"{sum(row.input_tokens for row in rows) / n:,.0f}",
        f"{sum(row.output_tokens for row in rows) / n:,.0f}",
        f"{covered((row.began, row.began + row.seconds) for row in rows):,.0f} s",
    ]


def _tokens_of(model: str, rows: Sequence[Row]) -> str:
    if any(row.tokens and not row.by_model for row in rows):
        return ""
    return f"{sum(row.by_model.get(model, 0) for row in rows) / len(rows):,.0f}"


def _beside(rows: Sequence[Row], others: Sequence[Row]) -> list[str]:
    """On the problems that both have done."""
    theirs = {row.problem: row for row in others}
    pairs = [(row, theirs[row.problem]) for row in rows if row.problem in theirs]
    if not pairs:
        return ["", ""]
    cases = Counter((one.right, other.right) for one, other in pairs)
    found = paired(cases[True, False], cases[False, True], cases[True, True], cases[False, False])
    difference, low, high = (f"{100 * share:+.0f}" for share in found)
    ratio = sum(one.tokens for one, _ in pairs) / max(sum(other.tokens for _, other in pairs), 1)
    return [f"{difference} ({low} to {high}), n = {len(pairs)}", f"{ratio:.2f}"]
