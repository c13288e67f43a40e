"""Every flag, once."""

from typing import Annotated, Any

from typer import Argument, Option


def _flag(metavar: str, about: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=about, show_default=False)


def _switch(name: str, about: str) -> Any:
    return Option(name, help=about, show_default=False)


Text = str | None
Texts = list[str] | None
Number = int | None

Problem = Annotated[str, Argument(metavar="PROBLEM", help="In words; - reads standard input.")]
Run = Annotated[Text, Argument(metavar="[RUN]", help="By default this repository's latest.")]

Repo = Annotated[Text, _flag("DIR", "The project. By default the work tree around here.")]
Files = Annotated[Texts, _flag("PATH", "A file for the models to read. Repeatable.", "--file")]
TaskName = Annotated[
    Text,
    _flag("NAME|FILE", "debug, refactor, design, custom, game24 or a file; a,b chains.", "--task"),
]

Check = Annotated[Text, _flag("CMD", "The command that a patch must make pass.")]
Confirm = Annotated[Text, _flag("CMD", "A second check, whose output no model sees.")]
Setup = Annotated[Text, _flag("CMD", "Runs before each check, such as a build.")]
Targets = Annotated[Texts, _flag("TEST", "A failing test to mend. Repeatable.", "--target")]
Junit = Annotated[Text, _flag("PATH", "Where the check writes a JUnit report.")]
Repeat = Annotated[Number, _flag("N", "Runs that must agree, for base and winner. Default 2.")]
CheckTimeout = Annotated[Text, _flag("TIME", "The limit for one run of the check.")]
Env = Annotated[Texts, _flag("NAME[=VALUE]", "A variable for the check. Repeatable.")]
Mounts = Annotated[Texts, _flag("PATH", "A path for the check to read. Repeatable.", "--mount")]
Protect = Annotated[Texts, _flag("GLOB", "Paths that a patch may not change. Repeatable.")]
AllowTestEdits = Annotated[bool, _switch("--allow-test-edits", "Let a patch change tests.")]

Models = Annotated[
    Texts, _flag("SPEC", "local, an agent or PROVIDER:NAME. Repeatable.", "--model", "-m")
]
Claude = Annotated[bool, _flag("", "Short for -m claude-code.", "--claude", "-c")]
Codex = Annotated[bool, _flag("", "Short for -m codex.", "--codex", "-x")]
Subagents = Annotated[bool | None, _switch("--subagents", "Let claude-code use subagents.")]
AgentName = Annotated[str, Argument(metavar="AGENT", help="claude-code or codex.")]
Ratio = Annotated[Text, _flag("A:B", "Each model's share of the thoughts.", "--ratio", "-r")]
Judge = Annotated[Text, _flag("SPEC", "The model that judges. By default they judge each other.")]

_TECHNIQUES = "auto, direct, cot, vote, tree, react, refine, pal, debate, think or delegate."
Technique = Annotated[Text, _flag("NAME", _TECHNIQUES)]
Effort = Annotated[Text, _flag("LEVEL", "low, medium or high. Default medium.")]
Settings = Annotated[
    Texts, _flag("KEY=VALUE", "A technique's setting; see below.", "--option", "-o")
]
SaveTask = Annotated[Text, _flag("FILE", "Save the plan that custom makes, as a task file.")]
Algorithm = Annotated[Text, _flag("NAME", "beam, dfs, best-first or mcts.", "--algorithm", "-a")]
Seed = Annotated[Number, _flag("N", "Seeds every random choice. Default 0.")]
NGenerate = Annotated[Number, _flag("N", "Thoughts per parent. Usually 5.", "--n-generate", "-n")]
NEvaluate = Annotated[Number, _flag("N", "Most judge samples. Default 3.", "--n-evaluate", "-e")]
NSelect = Annotated[Number, _flag("N", "Thoughts kept per level. Default 3.", "--n-select", "-s")]
MaxDepth = Annotated[Number, _flag("N", "The deepest level of the tree.")]
MethodGenerate = Annotated[Text, _flag("NAME", "propose, sample, templates or actions.")]
MethodEvaluate = Annotated[Text, _flag("NAME", "value (each alone) or vote (against each other).")]
MethodSelect = Annotated[Text, _flag("NAME", "greedy, or sample in proportion to score.")]

MaxCost = Annotated[float | None, _flag("USD", "For the whole run. Default 2.")]
MaxTokens = Annotated[Number, _flag("N", "For the whole run. Default 1,000,000.")]
MaxCalls = Annotated[Number, _flag("N", "For the whole run. Default 200.")]
MaxTime = Annotated[Text, _flag("TIME", "For the whole run, as seconds or 5m. Default 30m.")]
Concurrency = Annotated[Number, _flag("N", "Requests in flight to each model.")]
RequestTimeout = Annotated[Text, _flag("TIME", "The limit for one request.")]
Sandbox = Annotated[Text, _flag("TIER", "auto, bubblewrap, sandbox-exec, landlock, monty or none.")]
AllowNetwork = Annotated[bool | None, _switch("--allow-network", "Let checks use the network.")]

Problems = Annotated[Text, Argument(metavar="FILE", help="Problems as CSV, TSV or JSONL.")]
QuestionColumn = Annotated[Text, _flag("NAME", "Where it is not `question`, or a usual synonym.")]
AnswerColumn = Annotated[Text, _flag("NAME", "Where it is not `answer`, or a usual synonym.")]
DecimalMark = Annotated[Text, _flag(".|,", "In the answers, where the file leaves it open.")]
First = Annotated[Number, Option(metavar="N", help="Only the first so many problems.", min=1)]
Name = Annotated[Text, _flag("NAME", "Keeps results apart. By default the file's.", "--name")]
Techniques = Annotated[
    Texts, _flag("NAME", "One to compare, such as cot or vote:of=pal. Repeatable.", "--technique")
]
Teams = Annotated[Texts, _flag("SPEC", "One to compare; a+b mixes. Repeatable.", "--model", "-m")]
Efforts = Annotated[Texts, _flag("LEVEL", "One to compare. Repeatable.", "--effort")]
Budgets = Annotated[
    Texts, _flag("LIMITS", "For each problem, such as calls=5,tokens=8000. Repeatable.", "--budget")
]
AllCost = Annotated[float | None, _flag("USD", "For the whole evaluation. Default 10.")]
AllOthers = Annotated[Number, _flag("N", "For the whole evaluation.")]
AllTime = Annotated[Text, _flag("TIME", "Stop after this long, such as 8h.")]
Jobs = Annotated[Number, Option(metavar="N", help="Problems at once on each machine.", min=1)]
Ray = Annotated[Text, _flag("ADDRESS", "Use this Ray cluster; local starts one.")]
Csv = Annotated[Text, _flag("FILE", "Write every trial, for a spreadsheet.")]
Plot = Annotated[Text, _flag("FILE", "Draw accuracy against tokens, as SVG, PNG or PDF.")]

ThoughtId = Annotated[Text, _flag("ID", "One thought in full, with its prompt.", "--thought")]
Patch = Annotated[bool, _switch("--patch", "Only the patch, for git apply.")]
Markdown = Annotated[bool, _switch("--markdown", "A report for a pull request.")]
Mermaid = Annotated[bool, _switch("--mermaid", "The tree as a Mermaid flowchart.")]
Html = Annotated[Text, _flag("FILE", "Write a report as one file that needs no network.")]
RemoveOlderThan = Annotated[float | None, _flag("DAYS", "Remove the runs that began before that.")]

Json = Annotated[bool, _switch("--json", "Print one JSON object, also on failure.")]
Quiet = Annotated[bool, _switch("--quiet", "Print no progress.")]
Force = Annotated[bool, _switch("--force", "Apply a patch that is not verified.")]
DryRun = Annotated[bool, _switch("--dry-run", "Say what would change, and change nothing.")]
