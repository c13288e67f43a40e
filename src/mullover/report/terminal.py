"""A run in a terminal. Untrusted text is wrapped in `Text`, so it is never markup."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from textwrap import indent

from rich.cells import cell_len
from rich.text import Text

from mullover.core.budget import Budget, ModelUsage
from mullover.core.check import Doubt
from mullover.core.text import count, printable
from mullover.core.thought import Thought
from mullover.report import plain
from mullover.report.attempts import conversations
from mullover.report.findings import Findings, Tone
from mullover.report.run_view import RunSummary, RunView
from mullover.report.sections import Block, Check, Code, Items, Patch, Prose, Sentence, sections
from mullover.report.thought_tree import State, ThoughtTree

_STATE_STYLES: dict[State, tuple[str, str]] = {
    "running": ("»", "bold yellow"),
    "verified": ("✓", "bold green"),
    "doubted": ("?", "bold yellow"),
    "refuted": ("✗", "red"),
    "chosen": ("●", "cyan"),
    "pruned": ("·", "dim"),
    "open": ("○", ""),
}
_TONES: dict[Tone, str] = {
    "verified": "bold green",
    "doubted": "bold yellow",
    "failed": "bold red",
    "unchecked": "bold",
}
_DEEPEST_GUIDE = 16
_WIDEST_MODEL = 14


def draw_tree(
    tree: ThoughtTree, width: int, *, limit: int | None = None, ids: bool = True
) -> list[Text]:
    """Draw a line for each thought: its text, model, score, state and id."""
    rows = list(tree.rows(limit))
    models = {row.thought.model: _short(row.thought.model) for row in rows}
    model_width = max(map(cell_len, models.values()), default=0)
    id_width = max((len(row.thought.id) for row in rows), default=0)
    lines = []
    for thought, guide in rows:
        state = tree.states[thought.id]
        mark, style = _STATE_STYLES[state]
        facts = Text.assemble(
            _fitted(Text(f" {models[thought.model]}", "dim"), model_width + 1),
            f" {plain.score(thought.score):>4} ",
            (f"{'' if state == 'open' else state:<8}", style),
            (f" {thought.id:<{id_width}}" if ids else "", "dim"),
        )
        dim = "dim" if state == "pruned" else ""
        words = Text.assemble(
            (guide if len(guide) <= _DEEPEST_GUIDE else "…" + guide[1 - _DEEPEST_GUIDE :], "dim"),
            (f"{mark} ", style),
            (f"{plain.one_line(tree.role(thought), 20)} ", dim or "bold"),
            (plain.one_line(plain.caption(thought), width), dim),
        )
        line = _fitted(words, max(width - facts.cell_len, 20)) + facts
        line.rstrip()
        lines.append(line)
    return lines


def state_counts(tree: ThoughtTree, shown: int | None = None) -> Text:
    total, states = len(tree.thoughts), Counter(tree.states.values())
    parts = [Text(count(total, "thought"))]
    for state in ("running", "verified", "doubted", "refuted", "pruned"):
        if states[state]:
            parts.append(Text(f"{states[state]:,} {state}", _STATE_STYLES[state][1]))
    if shown is not None and shown < total:
        parts.append(Text(f"{total - shown:,} not shown", "dim"))
    return Text(", ").join(parts)


def spending(usage: ModelUsage, budget: Budget, seconds: float) -> Text:
    """Draw the usage against the budget, with a bar for the limit that is nearest."""
    tokens = usage.input_tokens + usage.output_tokens
    accounts = (
        (usage.calls, budget.max_calls, "{:,} calls", "{:,}/{:,} calls"),
        (tokens, budget.max_tokens, "{:,} tokens", "{:,}/{:,} tokens"),
        (usage.cost_usd, budget.max_cost, "${:.2f}", "${:.2f}/${:g}"),
    )
    shares = [spent / limit for spent, limit, *_ in accounts if spent and limit]
    filled = min(round(10 * max(shares, default=0)), 10)
    figures = [
        "cost unknown" if spent is None else (against if limit else alone).format(spent, limit)
        for spent, limit, alone, against in accounts
    ]
    bar = Text.assemble(
        ("━" * filled, "red" if filled > 8 else "cyan"), ("─" * (10 - filled), "dim")
    )
    return bar + Text(f" {'  '.join(figures)}  {plain.clock(seconds)}")


def run(view: RunView, width: int) -> Iterator[Text]:
    summary = view.summary.model_copy(update={"doubts": len(view.result.doubts)})
    about = f"Run {summary.run_id}: {summary.task} by {summary.technique}, {summary.outcome}"
    yield Text(printable(about), "bold")
    yield Text()
    if view.findings.is_about_code:
        yield from (report(view.findings), Text())
        yield from _attempts(view.findings, width)
    yield from draw_tree(view.tree, width)
    yield Text()
    yield state_counts(view.tree)
    yield spending(view.result.usage, view.budget, view.seconds)


def thought(view: RunView, one: Thought) -> Text:
    return _highlighted(plain.thought(view, one), view.change(one))


def report(findings: Findings, leave_out: Collection[str] = ()) -> Text:
    """Draw the report. An answer that is no patch has no verdict, so that it can be piped."""
    parts = []
    if findings.is_about_code:
        parts.append(Text(printable(findings.verdict), _TONES[findings.tone]))
    for section in sections(findings):
        if section.name not in leave_out:
            heading = f"## {section.title}\n\n" if section.title else ""
            gap = "\n" if section.name in ("evidence", "next") else "\n\n"
            words = printable(heading + gap.join(map(_block, section.blocks)))
            patch = findings.result.patch if section.name == "patch" else None
            parts.append(_highlighted(words, patch or ""))
    return Text("\n\n").join(parts)


def _block(block: Block) -> str:
    match block:
        case Sentence() | Prose() | Code() | Check():
            return block.text
        case Patch(text):
            return text.removesuffix("\n")
        case Doubt():
            # Indented, so that `git apply` never takes these lines for the patch.
            evidence = indent(block.evidence.strip("\n"), "    ")
            return f"{block.text} ({block.kind})\n{evidence}".rstrip()
        case Items(lead, items, are_names, left_out):
            mark = "  " * bool(lead) + "- " * (not are_names)
            lines = [*items, *[f"and {left_out:,} more"] * bool(left_out)]
            return "\n".join(filter(None, [lead, *(mark + line for line in lines)]))
    return str(block)


def _attempts(findings: Findings, width: int) -> Iterator[Text]:
    for attempt in conversations(findings):
        yield Text(printable(attempt.title), "bold")
        for turn in attempt.turns:
            verb = _fitted(Text(f"  {plain.one_line(turn.verb, 20)}", "dim"), 15)
            yield verb + Text(plain.one_line(turn.text, max(width - 15, 20)))
        yield Text()


def listing(runs: Sequence[RunSummary], width: int) -> Iterator[Text]:
    table = [("RUN", "TASK", "OUTCOME", "COST", "PROBLEM")]
    for one in runs:
        cost = "" if one.calls is None else plain.cents(one.cost_usd, unknown="?")
        task, problem = plain.one_line(one.task or "", 16), plain.one_line(one.problem or "", width)
        table.append((printable(one.run_id), task, one.outcome, cost, problem))
    widths = [max(cell_len(row[column]) for row in table) + 2 for column in range(4)]
    styles = {"verified": "green", "not verified": "red", "error": "red", "running": "yellow"}
    for row in table:
        cells = [Text(cell, "bold" if row is table[0] else "") for cell in row]
        cells[2].stylize("yellow" if "doubt" in row[2] else styles.get(row[2], ""))
        line = Text().join(map(_fitted, cells, [*widths, max(width - sum(widths), 20)]))
        line.rstrip()
        yield line


def _highlighted(words: str, patch: str) -> Text:
    """Make headings bold, and colour the patch where it occurs in the text."""
    text = Text(words)
    text.highlight_regex(r"(?m)^#+ .*", "bold")
    diff = printable(patch).rstrip()
    if diff and (place := words.rfind(diff)) >= 0:
        styles = {"added": "green", "removed": "red", "hunk": "cyan", "file": "dim"}
        for kind, line in plain.diff_lines(diff):
            text.stylize(styles.get(kind, ""), place, place + len(line))
            place += len(line) + 1
    return text


def _short(model: str | None) -> str:
    """Shorten a model's spec by dropping its provider and URL."""
    spec = plain.one_line(model or "", 200).partition("@")[0]
    name = spec.split(":", 1)[-1].rpartition("/")[2] or spec
    return name if len(name) <= _WIDEST_MODEL else f"{name[: _WIDEST_MODEL - 1]}…"


def _fitted(text: Text, width: int) -> Text:
    text.truncate(width, overflow="ellipsis", pad=True)
    return text
