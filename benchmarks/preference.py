"""Whether a blind judge would rather receive mullover's answer than one plain prompt's.

python benchmarks/preference.py CASES mullover -m MODEL
python benchmarks/preference.py CASES plain -m MODEL
python benchmarks/preference.py CASES judge -m ANOTHER
python benchmarks/preference.py CASES

Each stage does all the cases that it has not yet done, at once, and then the table is printed.
A case is a JSON line with `id` and `problem`, and optionally `task` and `technique`. With `package`
and `version`, that source distribution is the repository, and `files` names what a user would
paste from it, whole. The judge sees the two answers in both orders.
"""

import argparse
import asyncio
import json
import re
import shutil
import sys
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arms.engine import shared_model
from arms.rows import RESULTS
from bugs.cache import Cache
from platformdirs import user_cache_path
from pydantic import BaseModel, ValidationError

import mullover
from mullover.core.text import shorten
from mullover.models.profile import default_reasoning
from mullover.runtime.replies import visible
from mullover.tasks.templates import fenced

ARMS = ("mullover", "plain")
_LISTED = 6000  # characters of file names
_CONTEXT = 128_000  # tokens; the pasted files need more than a `compat:` server is assumed to have
_REPLY_TOKENS = 16_000
_UNHURRIED = 24 * 3600  # seconds; the cases share the model, so the clock must not end one
_VERDICT = re.compile(r"^\W*Preferred\W+(?:Answer )?(A|B|neither)\W*$", re.I | re.M)
_JUDGE = """\
Someone asked this:

<request>
{request}
</request>

They got two answers.

<answer_A>
{}
</answer_A>

<answer_B>
{}
</answer_B>

Which would a senior engineer who had asked this rather receive, and why? Check the answers' facts \
and arithmetic against the request, and weigh whether the advice is right, whether it fits this \
situation, what it overlooks, and whether one could act on it. Length, confidence and order are no \
merits. End with a line that reads "Preferred: A", "Preferred: B" or "Preferred: neither"."""

Record = dict[str, Any]


class Case(BaseModel, extra="forbid"):
    id: str
    problem: str
    task: str | None = None
    technique: str | None = None
    package: str | None = None
    version: str = ""
    files: list[str] = []


@dataclass(frozen=True)
class Comparison:
    results: Path
    cache: Cache

    async def by_mullover(self, model: mullover.Model, case: Case) -> Record:
        options = case.model_dump(include={"task", "technique"}, exclude_none=True)
        with tempfile.TemporaryDirectory() as scratch:
            if release := self.release(case):
                options["repo"] = shutil.copytree(release, Path(scratch, release.name))
            unhurried = mullover.Budget(max_time=_UNHURRIED)
            result = await mullover.solve(case.problem, models=model, budget=unhurried, **options)
        if result.error or not result.answer:
            raise RuntimeError(f"run {result.run_id} gave no answer: {result.error}")
        spent = result.usage.model_dump(include={"calls", "input_tokens", "output_tokens"})
        return spent | result.model_dump(include={"answer", "run_id", "stop_reason", "warnings"})

    async def by_plain(self, model: mullover.Model, case: Case) -> Record:
        reply = await ask(model, self.request(case))
        spent = reply.model_dump(include={"input_tokens", "output_tokens"})
        return spent | {"calls": 1, "answer": visible(reply.text).strip()}

    async def by_judge(self, model: mullover.Model, case: Case) -> Record:
        if len(answers := self.answers(case)) < len(ARMS):
            raise RuntimeError(f"run the stages {' and '.join(ARMS)} first")

        async def verdict(first: str, second: str) -> Record:
            question = _JUDGE.format(answers[first], answers[second], request=self.request(case))
            reasons = visible((await ask(model, question)).text)
            if not (found := _VERDICT.findall(reasons)):
                raise RuntimeError("the judge's reply has no line 'Preferred: ...'")
            preferred = {"A": first, "B": second}.get(found[-1].upper(), "neither")
            return {"first": first, "preferred": preferred, "reasons": reasons}

        return {"verdicts": await asyncio.gather(verdict(*ARMS), verdict(*ARMS[::-1]))}

    def release(self, case: Case) -> Path | None:
        return self.cache.release(case.package, case.version) if case.package else None

    def request(self, case: Case) -> str:
        """Return the problem as a user would paste it, with the repository's files."""
        if not (root := self.release(case)):
            return case.problem
        paths = sorted(str(path.relative_to(root)) for path in root.rglob("*") if path.is_file())
        listing = shorten("\n".join(paths), _LISTED)
        parts = [f"The files of {case.package} {case.version}:\n{listing}"]
        parts += [f"{name}:\n{fenced((root / name).read_text('utf-8'))}" for name in case.files]
        return "\n\n".join([case.problem, *parts])

    def file(self, stage: str, case: Case) -> Path:
        return self.results / f"{case.id}.{stage}.json"

    def read(self, stage: str, case: Case) -> Record:
        """Return what the stage has kept, unless the case has changed since."""
        file = self.file(stage, case)
        record: Record = json.loads(file.read_text("utf-8")) if file.exists() else {}
        return record if record.get("case") == case.model_dump() else {}

    def answers(self, case: Case) -> dict[str, str]:
        return {arm: record["answer"] for arm in ARMS if (record := self.read(arm, case))}

    async def run(self, stage: str, spec: str, cases: list[Case]) -> int:
        """Return how many cases broke. Those leave no file, so the next run takes them up again."""
        work: Callable[[mullover.Model, Case], Awaitable[Record]] = getattr(self, f"by_{stage}")
        waiting = [case for case in cases if not self.read(stage, case)]

        async def attempt(model: mullover.Model, case: Case) -> bool:
            try:
                record = {"model": spec, "case": case.model_dump()} | await work(model, case)
            except Exception as error:
                print(f"{stage} broke on {case.id}: {error}", file=sys.stderr)
                return False
            self.file("judge", case).unlink(missing_ok=True)  # it was of another answer
            text = json.dumps(record, indent=1, ensure_ascii=False)
            self.file(stage, case).write_text(text + "\n", "utf-8")
            return True

        if any(case.package for case in waiting):
            self.cache.install()
        self.results.mkdir(parents=True, exist_ok=True)
        async with shared_model(spec, _CONTEXT) as model:
            model.request_timeout = _UNHURRIED
            return (await asyncio.gather(*(attempt(model, case) for case in waiting))).count(False)

    def table(self, cases: list[Case]) -> str:
        head = ["Case", *(f"{arm}: calls, tokens, words" for arm in ARMS)]
        head += [*(f"Preferred, {arm} first" for arm in ARMS), "mullover in both"]
        lines, wins = [head, ["---"] * len(head)], []
        for case in cases:
            verdicts = [each["preferred"] for each in self.read("judge", case).get("verdicts", ())]
            if verdicts:
                wins.append(set(verdicts) == {"mullover"})
            judged = [*verdicts, "yes" if wins[-1] else "no"] if verdicts else [""] * 3
            lines.append([case.id, *(_spent(self.read(arm, case)) for arm in ARMS), *judged])
        total = f"mullover is preferred in {sum(wins)} of {len(wins)} judged (model-labelled)."
        return "\n".join([*(f"| {' | '.join(line)} |" for line in lines), "", total])


async def ask(model: mullover.Model, text: str) -> mullover.ModelReply:
    """Send one bare prompt, with the reasoning that mullover's own calls have by default."""
    request = mullover.ModelRequest(
        messages=(mullover.Message(role="user", content=text),),
        max_tokens=min(model.abilities.max_output or _REPLY_TOKENS, model.abilities.context // 4),
        reasoning=default_reasoning(model.abilities, "medium"),
    )
    reply = await model.complete(request)
    if reply.cut_off or not reply.text.strip():
        raise RuntimeError("the reply was empty or cut off")
    return reply


def _spent(record: Record) -> str:
    if not record:
        return ""
    tokens = (record["input_tokens"] or 0) + (record["output_tokens"] or 0)
    return f"{record['calls']}; {tokens:,}; {len(record['answer'].split()):,}"


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("cases", type=Path, help="as JSON lines")
    add("stage", nargs="?", choices=(*ARMS, "judge"), help="with none, only print the table")
    add("-m", "--model", help="the stage's model")
    add("--results", type=Path, default=RESULTS / "preference", help="where the answers are kept")
    add("--cache", type=Path, default=user_cache_path("mullover") / "real-bugs")
    arguments = parser.parse_args(argv)
    if arguments.stage and not arguments.model:
        parser.error("a stage needs its model: give -m")
    try:
        lines = arguments.cases.read_text("utf-8").split("\n")
        cases = [Case.model_validate_json(line) for line in lines if line.strip()]
    except (OSError, ValidationError) as error:
        parser.error(f"cannot read the cases: {error}")

    comparison, broken = (
        Comparison(arguments.results.resolve(), Cache(arguments.cache.resolve())),
        0,
    )
    if arguments.stage:
        # Or a case without a package might take the current folder for its repository.
        with tempfile.TemporaryDirectory() as empty, chdir(empty):
            broken = asyncio.run(comparison.run(arguments.stage, arguments.model, cases))
    print(comparison.table(cases))
    if broken:
        sys.exit(f"{broken} of the cases broke. Run this again.")


if __name__ == "__main__":
    main()
