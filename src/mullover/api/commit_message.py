"""A commit's message, put together from what a run recorded. No model is asked."""

import re
import textwrap
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from posixpath import basename

from mullover.api.spec import RunSpec
from mullover.core.result import Result
from mullover.core.text import printable, some_of, without_colour
from mullover.localization.outline import definitions
from mullover.report.answers import FILLER
from mullover.verification.file_roles import is_test
from mullover.workspace import source
from mullover.workspace.apply import FileChange

_WIDTH = 72
_FEWEST_WORDS = 3
_MOST_TESTS = 10
_WRAPPER = textwrap.TextWrapper(_WIDTH, break_long_words=False, break_on_hyphens=False)

# What infilling and mutation repair record in place of a model's words.
_BY_CODE = re.compile(r"(Change|Remove|Rewrite) (line \d+|the body) of |Look at .+:\d+\.$")
_CHATTER = re.compile(r"(i|we|let me|let's|now|done|ok|okay|here|sure|fixed)\b", re.IGNORECASE)
_DESCRIPTION = re.compile(r"(the|this|that|it|an?|in|my)\b", re.IGNORECASE)
_LOG = re.compile(r"\d:\d\d|\d-\d\d-\d|::|\.\.\.|…|Traceback|^[\[#E>] |^[\[#]|FAIL|ERROR|https?://")
_ABOUT_THE_CHECK = re.compile(
    r"\b(tests?|ci|checks?|builds?|suite|pipeline|pytest)\b.*\b(fail|red\b|broke|pass|green)"
    r"|\b(failing|broken) (tests?|ci|checks?|builds?)\b|^fix (it|this|the bug|the tests?)\b",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?![a-z])")
_CLAUSE_END = re.compile(r", (?:so|which|because|causing) |; | — ")

# What git, a forge or a CI service would act on.
_CLOSES_AN_ISSUE = re.compile(
    r"(?i)\b((?:clos|fix|resolv|implement)(?:e|e?[sd]|ing)?(?::\s*|\s+)(?:issues?\s+)?)"
    r"((?:[\w./-]{1,200})?#\d+|GH-\d+|https?://\S+)"
)
_SKIPS_CI = re.compile(r"(?i)\[\s*((?:skip|no)[\s_-]+\w+|\w+[\s_-]+skip)\s*\]|\*{3}(NO_CI)\*{3}")
_DIRECTIVE = re.compile(
    r"(?im)^(?=(?:\w+(?:-\w+)+|fixes|closes|resolves|refs|cc|bug|index|breaking change) *:(?!:)"
    r"|---|diff -|# -+ >8|(?:fixup|squash|amend)! )"
)


def commit_message(result: Result, spec: RunSpec, patch: Mapping[str, FileChange]) -> str:
    cause, change = _cause_and_change(result, spec)
    tests = [str(test) for test in result.details.get("targets", ())]
    lines = (" ".join(line.split()) for line in _subjects(spec, cause, change, tests, patch))
    subjects = [_inert(line) for line in lines if not _DIRECTIVE.match(line)]
    subject = next((line for line in subjects if len(line) <= _WIDTH), subjects[-1])
    # Ours comes last, since git takes trailers from the last paragraph alone.
    body = (_wrapped(_inert(part)) for part in (cause or change, _proof(result, tests)) if part)
    return printable("\n\n".join([subject, *(_DIRECTIVE.sub("> ", part) for part in body)])) + "\n"


def _proof(result: Result, tests: list[str]) -> str:
    """Return one paragraph on how far the patch can be trusted."""
    if result.verification != "verified":
        proof = "No check has verified this patch."
    elif tests:
        proof = f"Failed before, and passing now: {some_of(tests, _MOST_TESTS)}"
    else:
        proof = "The check passes with this patch."
    doubts = (f"Doubt ({doubt.kind}): {doubt.text}" for doubt in result.doubts)
    return "\n".join(" ".join(line.split()) for line in (proof, *doubts))


def _inert(text: str) -> str:
    """Return the text so that it closes no issue and skips no CI run."""
    return _SKIPS_CI.sub(r"(\1\2)", _CLOSES_AN_ISSUE.sub(r"\1(\2)", text))


def _cause_and_change(result: Result, spec: RunSpec) -> tuple[str, str]:
    """Return the cause and the change, as the last thoughts on the way to the patch put them."""
    by_id = {thought.id: thought for thought in result.thoughts}
    thought, said = by_id.get(result.details.get("winner", "")), dict[str, str]()
    steps = [step for task in spec.tasks for step in task.steps]
    fields = "|".join(re.escape(name.replace("_", " ")) for s in steps for name in s.fields)
    patch_steps = {task.patch_step.name for task in spec.tasks if task.patch_step}
    while thought:
        name = "change" if thought.kind in patch_steps and thought.snapshot else thought.kind
        if name in ("cause", "change"):
            text = without_colour(thought.text)
            first, *rest = re.split(rf"(?im)^(cause|{fields or 'change'}): ", text)
            for label, part in [(name, first), *zip(rest[::2], rest[1::2], strict=True)]:
                if part.strip() and not (FILLER.match(part) or _BY_CODE.match(part)):
                    said.setdefault(label.lower(), part.strip())
        thought = by_id.get(thought.parent or "")
    change = said.get("change", "")
    return said.get("cause", ""), change if len(change.split()) >= _FEWEST_WORDS else ""


def _subjects(
    spec: RunSpec, cause: str, change: str, tests: list[str], patch: Mapping[str, FileChange]
) -> Iterator[str]:
    """Yield subjects, the most telling first. Each is whole, so one that is too long is skipped."""
    path = min(patch, key=lambda path: (not patch[path].old, is_test(path), path))
    name = _changed_definition(path, patch[path])
    place = name or basename(path)
    is_fix = any(step.name == "cause" for task in spec.tasks for step in task.steps)
    verb = "Fix" if is_fix else "Refactor" if spec.tasks[-1].is_refactoring else "Change"

    problem = spec.problem if not _ABOUT_THE_CHECK.search(spec.problem[: 2 * _WIDTH]) else ""
    asked = [] if "\n" in problem else list(_statements(problem))
    if is_fix:
        yield from (_capitalised(s) for s in _statements(change) if not _DESCRIPTION.match(s))
        for statement in (*_statements(cause), *asked):
            if statement.lower().startswith("fix "):
                yield _capitalised(statement)
            yield f"Fix {place}: {_uncapitalised(statement)}"
            yield f"Fix: {_uncapitalised(statement)}"
        if len(tests) == 1:
            yield f"Fix {place} so that {tests[0].rpartition('::')[2]} passes"
    else:  # the problem is a request, and reads as a subject already
        yield from map(_capitalised, (*asked, *_statements(change)))
    if name:
        yield f"{verb} {name} in {basename(path)}"
    yield f"{verb} {place}"


def _statements(text: str) -> Iterator[str]:
    """Yield the first sentence and then its first clause, where they state something."""
    sentence = _SENTENCE_END.split(" ".join(text[:1000].partition("\n\n")[0].split()))[0]
    for part in (sentence, _CLAUSE_END.split(sentence)[0]):
        is_whole = part.count("(") == part.count(")") and part.count("`") % 2 == 0
        is_noise = _CHATTER.match(part) or _LOG.search(part)
        if is_whole and not is_noise and len(part.split()) >= _FEWEST_WORDS:
            yield part.rstrip(".:")


def _changed_definition(path: str, change: FileChange) -> str:
    """Return the name of the function or class in which the file's first change lies."""
    old, new = (source.decode(file.content) if file else "" for file in change)
    pairs = enumerate(zip_longest(old.split("\n"), new.split("\n")), 1)
    line = next((number for number, (was, now) in pairs if was != now), 0)
    return next((found.name for found in definitions(path, new) if found.holds(path, line)), "")


def _capitalised(text: str) -> str:
    """Begin with a capital, unless the first word is a name from the code."""
    word = text.split()[0]
    return text[0].upper() + text[1:] if word.isalpha() and word.islower() else text


def _uncapitalised(text: str) -> str:
    word = text.split()[0]
    return text[0].lower() + text[1:] if word.isalpha() and word.istitle() else text


def _wrapped(text: str) -> str:
    """Wrap the prose, and leave code as it is."""
    lines, in_code = [], False
    for line in text.split("\n"):
        in_code ^= line.startswith("```")
        is_code = in_code or line[:1].isspace()
        lines.append(line if is_code else _WRAPPER.fill(line))
    return "\n".join(lines)
