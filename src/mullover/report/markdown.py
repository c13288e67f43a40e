"""A run as Markdown, fit for a pull request."""

import re
from collections.abc import Iterator

from mullover.core.text import count, printable, shorten
from mullover.report import plain, prose, terminal
from mullover.report.run_view import RunView

_MARKUP = re.compile(r"[\\`*_\[\]<>&|~#$]|^[=+-](?=[ =+-]*$)", re.M)
_MENTION = re.compile(r"(?<!\w)@(?=\w)")
_MAX_THOUGHTS = 60
_LONGEST_OUTPUT = 2000


def document(view: RunView) -> str:
    return printable("\n\n".join(_parts(view)))


def _parts(view: RunView) -> Iterator[str]:
    result, summary, tree = view.result, view.summary, view.tree
    yield f"## {_inline(summary.problem or '', 120)}"
    yield f"**{_inline(plain.status_line(view), 400)}**"
    if culprit := plain.culprit(result):
        yield _inline(culprit, 200)
    for kind, text in prose.blocks(printable(result.answer or "")):
        if kind == "heading":
            yield f"### {_inline(text, 200)}"
        else:
            yield _fenced(text) if kind == "code" else _paragraphs(text)
    if result.patch:
        yield from ("### Patch", _fenced(result.patch, "diff"))
    if result.evidence or result.checks:
        yield "### Evidence"
    for item in result.evidence:
        yield _fenced(shorten(plain.evidence(item), _LONGEST_OUTPUT))
    if result.checks:
        runs = plain.named_checks(result)
        yield "\n".join(f"- {when.capitalize()}: {_inline(plain.check_run(r))}" for when, r in runs)
    if others := tree.runners_up():
        yield "### Runners-up"
        yield "\n".join(f"- {_inline(plain.runner_up(tree, other, 200))}" for other in others)
    if result.warnings:
        yield from ("### Warnings", "\n".join(f"- {_inline(text)}" for text in result.warnings))
    rows = terminal.draw_tree(tree, 100, limit=_MAX_THOUGHTS)
    yield f"<details><summary>The reasoning: {count(len(tree.thoughts), 'thought')}</summary>"
    yield _fenced("\n".join(line.plain for line in (*rows, terminal.state_counts(tree, len(rows)))))
    yield "</details>"
    models = ", ".join(result.usage.by_model) or "no model"
    method = f"{summary.task} by {summary.technique} on {models}"
    yield _inline(f"mullover run {summary.run_id}: {method}; {plain.cost(result.usage)}.")


def _escaped(text: str) -> str:
    # No backslash stops a mention, so a word joiner goes in, and nobody is notified.
    return _MENTION.sub("@&#8288;", _MARKUP.sub(r"\\\g<0>", text))


def _inline(text: str, limit: int = 1000) -> str:
    return _escaped(plain.one_line(text, limit))


def _paragraphs(text: str) -> str:
    """Escape text, keeping lists and line breaks. Indents are cut so as not to make code blocks."""
    lines = re.sub(r"(?m)^[ \t]+", lambda indent: indent[0].expandtabs()[:3], text)
    return re.sub(r"(?<=\S)\n(?=.)", "  \n", _escaped(lines))


def _fenced(text: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
