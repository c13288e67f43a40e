"""What a thought must come with, and how code checks it: a citation, a probe or a patch."""

import re
from dataclasses import dataclass, replace
from typing import Any

from mullover.context import Context
from mullover.core.text import headline
from mullover.core.thought import Evidence, Link, Thought
from mullover.runtime import schemas
from mullover.search.proposers import patches
from mullover.tasks.definition import Step
from mullover.workspace.edits import Edit, EditError

Item = dict[str, Any]

_PROBE_SCORES = {"CONFIRMED": 0.9, "REFUTED": 0.0, None: 0.5}


@dataclass(frozen=True)
class Draft:
    """One thought of a reply, after the checks that run nothing."""

    text: str
    item: Item
    fault: str = ""
    evidence: tuple[Evidence, ...] = ()
    tree: str = ""


class Proof:
    """None: the thought is an opinion, and is left to a judge."""

    fields: dict[str, schemas.Schema] = {}

    def __init__(self, ctx: Context, step: Step, parent: Thought) -> None:
        self.job, self.step, self.parent = ctx.job, step, parent
        self.tree = patches.base_tree(ctx, parent) if ctx.job.repository else ""

    def draft(self, text: str, item: Item) -> Draft:
        try:
            return self._examine(Draft(text, item))
        except EditError as fault:
            return Draft(text, item, fault=str(fault))

    def _examine(self, draft: Draft) -> Draft:
        return draft

    async def settle(self, ctx: Context, draft: Draft, model: str) -> Thought:
        thought = ctx.add(
            self.parent, self.step.name, draft.text, model=model, evidence=draft.evidence
        )
        return ctx.assess(thought, 0, "check", draft.fault) if draft.fault else thought


class Citation(Proof):
    fields = {"path": schemas.TEXT, "line": schemas.INTEGER, "quote": schemas.TEXT}

    def _examine(self, draft: Draft) -> Draft:
        path, line, quote = (str(draft.item.get(name) or "") for name in self.fields)
        near = int(line) if line.isdecimal() and len(line) < 10 else 1
        return replace(draft, evidence=(self.job.code.cite(self.tree, path, near, quote),))


class Probe(Proof):
    fields = {"command": schemas.TEXT}

    def _examine(self, draft: Draft) -> Draft:
        command = draft.item.get("command")
        if not isinstance(command, str) or not command.strip() or "\0" in command:
            raise EditError('Give the experiment as a shell command, under "command".')
        return draft

    async def settle(self, ctx: Context, draft: Draft, model: str) -> Thought:
        command = draft.item["command"]
        output = await self.job.code.probe(ctx, self.job.case, self.tree, command)
        # At the start or end of a line only: a traceback quotes the script, with both words in it.
        words = re.findall(r"^(CONFIRMED|REFUTED)\b|\s(CONFIRMED|REFUTED)\.?$", output, re.M)
        finding = "".join(words[-1]) if words else None
        relation = "refutes" if finding == "REFUTED" else "supports"
        thought = ctx.add(
            self.parent,
            self.step.name,
            f"{draft.text}\nIt printed:\n{output or '(nothing)'}",
            model=model,
            links=(Link(relation=relation, target=self.parent.id),) if finding else (),
            evidence=(Evidence(kind="probe", source=command, text=output),),
        )
        reason = f"the probe printed: {headline(output) or 'nothing'}"
        if finding == "REFUTED" and self.parent.kind != "problem":
            ctx.assess(self.parent, 0, "check", reason)
        return ctx.assess(thought, _PROBE_SCORES[finding], "check", reason)


class Patch(Proof):
    _EDIT = dict.fromkeys(("path", "search", "replace"), schemas.TEXT)
    fields = {"edits": schemas.many(schemas.record("edit", _EDIT))}

    def _examine(self, draft: Draft) -> Draft:
        try:
            parts = [[edit[key] for key in self._EDIT] for edit in draft.item["edits"]]
        except (KeyError, TypeError):
            parts = []
        if not parts or not all(isinstance(text, str) for part in parts for text in part):
            raise EditError('Give "edits": a list of objects with "path", "search" and "replace".')
        edits = [Edit(path, search, new) for path, search, new in parts]
        return replace(draft, tree=patches.edited(self.job, self.tree, edits))

    async def settle(self, ctx: Context, draft: Draft, model: str) -> Thought:
        return await patches.submit(
            ctx, self.parent, self.step, draft.text, draft.tree, model=model
        )


def proof_for(ctx: Context, step: Step, parent: Thought) -> Proof:
    kinds = {None: Proof, "citation": Citation, "probe": Probe, "patch": Patch}
    return kinds[ctx.job.proof(step)](ctx, step, parent)
