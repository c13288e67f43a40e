"""A run as one HTML file. Its policy lets in its own script and styles, and nothing else."""

import base64
import hashlib
from collections import defaultdict
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from mullover.core.text import printable
from mullover.core.thought import Thought
from mullover.report import plain, prose
from mullover.report.run_view import RunView, checks_of, framing_of

_SCRIPTS = ("dom.js", "graph.js", "detail.js", "timeline.js", "main.js")


def page(story: RunView) -> str:
    environment = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    script, style = "\n".join(map(_source, _SCRIPTS)), _source("page.css")
    return environment.get_template("page.html.j2").render(
        story=story,
        plain=plain,
        answer=prose.blocks(printable(story.result.answer or "")),
        data=htmlsafe_json_dumps(_data(story), separators=(",", ":"), ensure_ascii=False),
        script=Markup(script),
        style=Markup(style),
        policy=f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
        "img-src data:",
    )


def _data(story: RunView) -> dict[str, Any]:
    """What the script draws. Prompts share most of their text, so each part is sent once."""
    texts: dict[str, int] = {}
    calls = [
        {
            "model": printable(call.model),
            "step": printable(story.step(call)),
            "cost": plain.cost(call.usage),
            "spans": [(attempt.started, attempt.ended) for attempt in call.attempts],
            "prompt": [(role, texts.setdefault(text, len(texts))) for role, text in call.prompt],
            "reply": printable(call.reply),
            "served": call.served,
        }
        for call in story.calls
    ]
    assessed = defaultdict(list)
    for assessment in story.assessments:
        assessed[assessment.thought].append(printable(plain.assessment(assessment)))
    return {
        "thoughts": [_thought(story, one, assessed[one.id]) for one in story.result.thoughts],
        "calls": calls,
        "texts": list(map(printable, texts)),
        "winner": next(iter(story.outline.path), None),
        "seconds": story.seconds,
    }


def _thought(story: RunView, thought: Thought, assessments: list[str]) -> dict[str, Any]:
    """Without what is empty, which for most thoughts is most of it."""
    outline, change = story.outline, story.change(thought)
    fields = {
        "id": thought.id,
        "above": outline.above[thought.id],
        "role": printable(outline.role(thought)),
        "stance": outline.stance(thought),
        "state": outline.states[thought.id],
        "chosen": thought.id in outline.path,
        "text": printable(thought.text),
        "model": printable(thought.model or ""),
        "score": plain.score(thought.score),
        "action": printable(thought.action or ""),
        "completeness": framing_of(thought),
        "links": [(link.relation, printable(link.target)) for link in thought.links],
        "assessments": assessments,
        "evidence": [printable(plain.evidence(item)) for item in thought.evidence],
        "checks": [(plain.check_run(run), printable(run.log)) for run in checks_of(thought)],
        "diff": change and list(plain.diff_lines(printable(change))),
    }
    return {name: value for name, value in fields.items() if value}


def _source(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
