"""A run as one HTML file, whose content security policy allows only its own script and CSS."""

import base64
import hashlib
from collections import defaultdict
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from mullover.core.text import printable, storable
from mullover.core.thought import Thought
from mullover.report import plain
from mullover.report.attempts import conversations
from mullover.report.html import prose
from mullover.report.run_view import RunView, checks_of, completeness_of
from mullover.report.sections import sections
from mullover.report.title import title

_SCRIPTS = ("dom.js", "graph.js", "detail.js", "timeline.js", "patch.js", "main.js")


def page(view: RunView) -> str:
    environment = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.globals.update(plain=plain, prose=prose.render)
    script, style = "\n".join(map(_source, _SCRIPTS)), _source("page.css")
    return environment.get_template("page.html.j2").render(
        view=view,
        title=title(view.summary.problem or "", view.result),
        sections=sections(view.findings),
        attempts=conversations(view.findings),
        data=htmlsafe_json_dumps(_data(view), separators=(",", ":"), ensure_ascii=False),
        script=Markup(script),
        style=Markup(style),
        policy=f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
        "img-src data:",
    )


def _data(view: RunView) -> dict[str, Any]:
    """Return the data for the script. Prompts share most of their text, so each is sent once."""
    texts: dict[str, int] = {}
    calls = [
        {
            "model": printable(call.model),
            "step": printable(view.step(call)),
            "cost": plain.cost(call.usage),
            "spans": [(attempt.started, attempt.ended) for attempt in call.attempts],
            "prompt": [(role, texts.setdefault(text, len(texts))) for role, text in call.prompt],
            "reply": printable(call.reply),
            "thoughtRoles": call.thought_roles,
        }
        for call in view.calls
    ]
    assessed = defaultdict(list)
    for assessment in view.assessments:
        assessed[assessment.thought].append(printable(plain.assessment(assessment)))
    return {
        "thoughts": [_thought(view, one, assessed[key]) for key, one in view.tree.thoughts.items()],
        "calls": calls,
        "texts": list(map(printable, texts)),
        "winner": next(iter(view.tree.path), None),
        "seconds": view.seconds,
        "id": view.summary.run_id,
        "patch": base64.b64encode(storable(view.result.patch or "").encode()).decode(),
    }


def _thought(view: RunView, thought: Thought, assessments: list[str]) -> dict[str, Any]:
    """Return a thought's data for the script, leaving out empty fields to save space."""
    tree, change = view.tree, view.change(thought)
    fields = {
        "id": thought.id,
        "parentId": tree.parent_of[thought.id],
        "role": printable(tree.role(thought)),
        "stance": tree.stance(thought),
        "state": tree.states[thought.id],
        "chosen": thought.id in tree.path,
        "text": printable(plain.text_of(thought)),
        "caption": "arguments" in thought.data and plain.one_line(plain.caption(thought), 400),
        "model": printable(thought.model or ""),
        "score": plain.score(thought.score),
        "action": printable(thought.action or ""),
        "completeness": completeness_of(thought),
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
