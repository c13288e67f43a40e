"""The proofs that a step on code may require, and how code checks each."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field, StrictStr

from mullover.context import Context
from mullover.context.output import Hint, Reply, Text
from mullover.core.text import headline, shorten
from mullover.core.thought import Evidence, Link, Thought
from mullover.repair import patches
from mullover.repair.citations import cite
from mullover.repair.code_writer import CodeWriter
from mullover.repair.commands import run_command
from mullover.runtime.pool import ModelRef
from mullover.runtime.replies import ParseError
from mullover.search.proposers.output import Item
from mullover.search.proposers.request import ExpansionRequest
from mullover.search.proposers.writer import Draft, StepWriter
from mullover.tasks.definition import Step
from mullover.workspace.edits import Edit, EditError

_PROBE_SCORES = {"CONFIRMED": 0.9, "REFUTED": 0.0, None: 0.5}
_PROBE_OUTPUT = 2000


class Citation(Reply):
    path: Text = Field("", description="the file at fault")
    line: Annotated[Text, Hint(type="integer")] = Field(
        "", description="the number of the line at fault"
    )
    quote: Text = Field("", description="that line, copied exactly")


class Probe(Reply):
    feedback = 'Give the experiment as a shell command, under "command".'

    command: StrictStr = Field(
        description="the experiment as a shell command, which may use a here-document"
    )


class Replacement(Reply, title="edit"):
    path: StrictStr
    search: StrictStr
    replace: StrictStr


class Patch(Reply):
    feedback = 'Give "edits": a list of objects with "path", "search" and "replace".'

    edits: list[Replacement] = Field(
        description='a list of objects with "path", "search" and "replace"'
    )


class ProofWriter(CodeWriter):
    def examine(self, text: str, item: Item) -> Draft | None:
        try:
            return self.prove(text, item) if text or item.get("edits") else None
        except (ParseError, EditError) as error:
            return Draft(text, fault=str(error))

    @abstractmethod
    def prove(self, text: str, item: Item) -> Draft: ...


class CitationWriter(ProofWriter):
    """The thought must quote a line that is really in the code."""

    proof = Citation

    def prove(self, text: str, item: Item) -> Draft:
        cited = Citation.of(item)
        near = int(cited.line) if cited.line.isdecimal() and len(cited.line) < 10 else 1
        found = cite(self.job.code, self.tree, cited.path, near, cited.quote)
        return Draft(text, evidence=(found,))


class ProbeWriter(ProofWriter):
    """The thought is an experiment, which is run and confirms or refutes its parent."""

    proof, answer_tool = Probe, "run"
    instruction = (
        "The experiment really runs, without a network, in a throw-away copy of the project. It "
        "must use the project's real code, print what it observes, and then print CONFIRMED if "
        "that confirms the cause or REFUTED if it does not."
    )

    def prove(self, text: str, item: Item) -> Draft:
        if not (command := Probe.of(item).command).strip() or "\0" in command:
            raise ParseError(Probe.feedback)
        return Draft(text, payload=command)

    async def record(self, draft: Draft, model: str) -> Thought:
        ctx, command = self.ctx, draft.payload
        output = await ctx.call("probe", [self.tree, command], lambda: self._run(command), str)
        # At the start or end of a line only: a traceback quotes the script, with both words in it.
        words = re.findall(r"^(CONFIRMED|REFUTED)\b|\s(CONFIRMED|REFUTED)\.?$", output, re.M)
        outcome = "".join(words[-1]) if words else None
        relation = "refutes" if outcome == "REFUTED" else "supports"
        thought = ctx.add(
            self.parent,
            self.step.name,
            f"{draft.text}\nIt printed:\n{output or '(nothing)'}",
            model=model,
            links=(Link(relation=relation, target=self.parent.id),) if outcome else (),
            evidence=(Evidence(kind="probe", source=command, text=output),),
        )
        reason = f"the probe printed: {headline(output) or 'nothing'}"
        if outcome == "REFUTED" and self.parent.kind != "problem":
            ctx.assess(self.parent, 0, "check", reason)
        return ctx.assess(thought, _PROBE_SCORES[outcome], "check", reason)

    async def _run(self, command: str) -> str:
        return shorten((await run_command(self.job, self.tree, command)).text, _PROBE_OUTPUT)


class PatchWriter(ProofWriter):
    """The thought comes with edits, which must apply and are then verified."""

    proof = Patch
    instruction = (
        "Each edit replaces one piece of one file. Copy `search` exactly from the file, with "
        "enough lines to be unique. An empty `search` creates a file. Paths start at the top of "
        "the repository."
    )

    def prove(self, text: str, item: Item) -> Draft:
        if not (edits := [Edit(e.path, e.search, e.replace) for e in Patch.of(item).edits]):
            raise ParseError(Patch.feedback)
        return Draft(text, payload=patches.edited(self.ctx, self.tree, edits))

    async def record(self, draft: Draft, model: str) -> Thought:
        text, tree = draft.text, draft.payload
        return await patches.submit(self.ctx, self.parent, self.step, text, tree, model=model)


_WRITERS: dict[str | None, type[CodeWriter]] = {
    None: CodeWriter,
    "citation": CitationWriter,
    "probe": ProbeWriter,
    "patch": PatchWriter,
}


def writer_for(
    ctx: Context, request: ExpansionRequest, step: Step, model: ModelRef, serials: Sequence[int]
) -> StepWriter:
    return _WRITERS[step.proof](ctx, request, step, model, serials)
