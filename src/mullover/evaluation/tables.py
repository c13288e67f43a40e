"""An evaluation's summary as plain-text tables."""

from collections.abc import Iterator, Mapping, Sequence

from rich.cells import cell_len

from mullover.core.text import count, printable
from mullover.evaluation.summary import ArmSummary, Difference, EvaluationSummary, Rate
from mullover.report import plain

_ALL_PAIRS = 4  # arms; of more, each is shown only against the first
_MESSAGES = 5
_SPLITS = {
    "by_task": "Task",
    "by_action": "Action",
    "by_think_completeness": "Think completeness",
}


def report(summary: EvaluationSummary) -> str:
    arms = summary.arms
    pairs = [d for d in summary.differences if len(arms) <= _ALL_PAIRS or d.against == arms[0].name]
    sections = [
        _arms_table(summary),
        _table(["Paired", "Gained", "Lost", "Points (95%)", ""], list(map(_pair, pairs))),
        *(_table([name, "Arm", "Right", "Accuracy (95%)"], _split(arms, key), left=2)
          for key, name in _SPLITS.items()),
        "\n".join(_incomplete_counts(arms)),
        _messages("Failures", summary.failures),
        _messages("Warnings", summary.warnings),
    ]  # fmt: skip
    return printable("\n\n".join(filter(None, sections)))


def _arms_table(summary: EvaluationSummary) -> str:
    header = ["Arm", "Right", "Accuracy (95%)", "Tokens", "Cost", "Time"]
    rows = list(map(_arm, summary.arms))
    notes = ["Tokens, cost and time are for one problem."]
    if summary.grader:
        header.append("By grader")
        for row, arm in zip(rows, summary.arms, strict=True):
            row.append(_rate(arm.by_grader)[0])
        notes += [
            f"By grader: right, of the answers that code could not judge and {summary.grader} did.",
            f"Grading took {plain.cost(summary.grader_usage)}, which no arm's figures include.",
        ]
    return "\n".join([_table(header, rows), *notes])


def _arm(arm: ArmSummary) -> list[str]:
    n, cost = max(arm.n, 1), arm.usage.cost_usd
    return [
        arm.name,
        *_rate(arm),
        f"{'~' * arm.usage.estimated}{arm.tokens_each:,.0f}",
        "~" * bool(arm.usage.estimated and cost)
        + plain.dollars(cost and cost / n, unknown="unknown"),
        f"{arm.seconds / n:.1f} s",
    ]


def _rate(rate: Rate) -> list[str]:
    shares = (rate.accuracy or 0, *rate.interval)
    accuracy, low, high = (f"{share:.{_places(rate.n)}%}" for share in shares)
    return [f"{rate.right:,}/{rate.n:,}", f"{accuracy} ({low} to {high})" if rate.n else ""]


def _places(n: int) -> int:
    """Return enough decimal places that 299 of 300 is not shown as 100%."""
    return 0 if n <= 100 else 1 if n <= 1000 else 2


def _pair(pair: Difference) -> list[str]:
    shares = (pair.difference, *pair.interval)
    points, low, high = (f"{100 * share:+.{_places(pair.n)}f}" for share in shares)
    verdict = "better" if pair.interval[0] > 0 else "worse" if pair.interval[1] < 0 else "unclear"
    names = f"{pair.arm} against {pair.against}"
    return [names, f"{pair.gained:,}", f"{pair.lost:,}", f"{points} ({low} to {high})", verdict]


def _split(arms: Sequence[ArmSummary], key: str) -> list[list[str]]:
    """Return the rows of one breakdown, or none if no trial had a value for it."""
    rates = [(name, arm, rate) for arm in arms for name, rate in getattr(arm, key).items()]
    if all(name == "none" for name, *_ in rates):
        return []
    rates.sort(key=lambda entry: entry[0])
    return [[name, arm.name, *_rate(rate)] for name, arm, rate in rates]


def _incomplete_counts(arms: Sequence[ArmSummary]) -> Iterator[str]:
    for arm in arms:
        kinds = {
            "failed, which count as wrong": arm.failed,
            "without an answer, which count as wrong": arm.unanswered,
            "that code cannot judge, which count as wrong without --grader": arm.undecided,
            "unfinished, which are left out": arm.unfinished,
        }
        if parts := [f"{number:,} {kind}" for kind, number in kinds.items() if number]:
            yield f"{arm.name}: {'; '.join(parts)}."


def _messages(title: str, messages: Mapping[str, int]) -> str:
    lines = [f"  {count(n, 'trial')}: {plain.one_line(text, 300)}" for text, n in messages.items()]
    if len(lines) > _MESSAGES:
        lines[_MESSAGES:] = [f"  and {len(lines) - _MESSAGES} more, which --json lists"]
    return "\n".join([f"{title}:", *lines]) if lines else ""


def _table(header: list[str], rows: list[list[str]], left: int = 1) -> str:
    """Format a table, with the first `left` columns aligned left and the others right."""
    table = [[plain.one_line(cell, 100) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]

    def padded(column: int, cell: str) -> str:
        gap = " " * (widths[column] - cell_len(cell))
        return cell + gap if column < left else gap + cell

    lines = ("  ".join(padded(*cell) for cell in enumerate(row)).rstrip() for row in table)
    return "\n".join(lines) if rows else ""
