"""A run as Markdown, fit for a pull request."""

import re
from collections.abc import Iterator, Sequence
from textwrap import indent

from markdown_it.tree import SyntaxTreeNode

from mullover.core.check import Doubt
from mullover.core.text import count, printable, shorten
from mullover.report import plain, prose, terminal
from mullover.report.attempts import Conversation, Turn, conversations
from mullover.report.next_steps import NextStep
from mullover.report.run_view import RunView
from mullover.report.sections import Block, Code, Items, Patch, Prose, sections
from mullover.report.title import title

_MARKUP = re.compile(r"[\\`*_\[\]<>&|~#$]|^[=+-](?=[ =+-]*$)", re.M)
_MENTION = re.compile(r"(?<!\w)@(?=\w)")
_MAX_THOUGHTS = 60
_MAX_ATTEMPTS, _MAX_TURNS = 5, 30
_LONGEST_OUTPUT = 2000


def document(view: RunView) -> str:
    return printable("\n\n".join(_parts(view)))


def _parts(view: RunView) -> Iterator[str]:
    result, summary, tree = view.result, view.summary, view.tree
    yield f"## {_inline(title(summary.problem or '', result))}"
    yield f"**{_inline(view.findings.verdict)}**"
    for section in sections(view.findings):
        if section.title:
            yield f"### {_inline(section.title, 200)}"
        yield from map(_block, section.blocks)

    if attempts := conversations(view.findings):
        yield from _folded(count(len(attempts), "attempt"), _attempts(attempts))
    rows = terminal.draw_tree(tree, 100, limit=_MAX_THOUGHTS)
    drawn = "\n".join(line.plain for line in (*rows, terminal.state_counts(tree, len(rows))))
    others = [_inline(plain.runner_up(tree, other, 200)) for other in tree.runners_up()]
    reasoning = [*["Runners-up:", _list(others)] * bool(others), _fenced(drawn)]
    yield from _folded(f"The reasoning: {count(len(tree.thoughts), 'thought')}", reasoning)
    models = ", ".join(result.usage.by_model) or "no model"
    yield _inline(
        f"mullover run {summary.run_id}: {summary.task} by {summary.technique} on {models}."
    )


def _block(block: Block) -> str:
    match block:
        case Prose(text):
            return "\n\n".join(map(_node, prose.blocks(text)))
        case Patch(text):
            return _fenced(text, "diff")
        case Code(text):
            return _fenced(shorten(text, _LONGEST_OUTPUT))
        case Doubt():
            evidence = f"\n\n{_fenced(block.evidence)}" if block.evidence else ""
            return _inline(f"{block.text} ({block.kind})") + evidence
        case NextStep(text, command):
            return _inline(text) + (f": {_code(command)}" if command else "")
        case Items(lead, items, are_names, left_out):
            lines = [_code(item) if are_names else _inline(item) for item in items]
            listed = _list([*lines, *[f"and {left_out:,} more"] * bool(left_out)])
            return f"{_inline(lead)}\n\n{listed}".lstrip()
    return _inline(block.text)


def _attempts(attempts: list[Conversation]) -> list[str]:
    """Return the chosen attempt and the latest others, each with its latest turns."""
    shown = sorted(attempts, key=lambda attempt: attempt.is_chosen)[-_MAX_ATTEMPTS:]
    hidden = len(attempts) - len(shown)
    parts = [f"{count(hidden, 'earlier attempt')} not shown."] * bool(hidden)
    for attempt in (attempt for attempt in attempts if attempt in shown):
        earlier = len(attempt.turns[:-_MAX_TURNS])
        lines = [f"{count(earlier, 'earlier turn')} not shown."] * bool(earlier)
        lines += map(_turn, attempt.turns[earlier:])
        parts += [f"**{_inline(attempt.title)}**", _list(lines)]
    return parts


def _turn(turn: Turn) -> str:
    form = _spans if turn.is_prose else _escaped
    return f"{_inline(turn.verb)}: {form(plain.one_line(turn.text, 200))}"


def _node(node: SyntaxTreeNode) -> str:
    """Write a block of a model's text out again, with all that is not its markup escaped."""
    if node.type == "inline":
        # Indents are cut so as not to make code blocks.
        lines = re.sub(r"(?m)^[ \t]+", lambda space: space[0].expandtabs()[:3], node.content)
        return _spans(lines).replace("\n", "  \n")
    inside = list(map(_node, node.children))
    match node.type:
        case "heading":
            return f"### {inside[0]}"
        case "fence" | "code_block":
            return _fenced(node.content)
        case "blockquote":
            return indent("\n\n".join(inside), "> ", lambda line: True)
        case "bullet_list":
            return _list(inside)
        case "ordered_list":
            return _list(inside, start=int(node.attrs.get("start", 1)))
        case "tr":
            return "| " + " | ".join(re.sub(r"(?<!\\)\|", r"\\|", cell) for cell in inside) + " |"
        case "thead":
            return f"{inside[0]}\n{'|---' * len(node.children[0].children)}|"
        case "table" | "tbody":
            return "\n".join(inside)
    return "\n\n".join(inside)


def _spans(text: str) -> str:
    forms = {"text": _escaped, "code": _code, "bold": _bold}
    return "".join(forms[span.kind](span.text) for span in prose.spans(text))


def _bold(text: str) -> str:
    return f"**{_spans(text)}**"


def _list(items: Sequence[str], start: int | None = None) -> str:
    marks = ("- " if start is None else f"{start + number}. " for number in range(len(items)))
    return "\n".join(
        mark + item.replace("\n", "\n" + " " * len(mark))
        for mark, item in zip(marks, items, strict=True)
    )


def _folded(summary: str, parts: Sequence[str]) -> list[str]:
    return [f"<details><summary>{summary}</summary>", *parts, "</details>"]


def _escaped(text: str) -> str:
    # No backslash stops a mention, so a word joiner goes in, and nobody is notified.
    return _MENTION.sub("@&#8288;", _MARKUP.sub(r"\\\g<0>", text))


def _inline(text: str, limit: int = 1000) -> str:
    return _escaped(plain.one_line(text, limit))


def _code(text: str) -> str:
    ticks, line = _backticks(text, 1), plain.one_line(text, 1000)
    return f"{ticks} {line} {ticks}" if "`" in line else f"{ticks}{line or ' '}{ticks}"


def _fenced(text: str, language: str = "text") -> str:
    fence, body = _backticks(text, 3), text.removesuffix("\n")
    return f"{fence}{language}\n{body}\n{fence}"


def _backticks(text: str, fewest: int) -> str:
    """Return a run of backticks that is longer than any in the text."""
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])
