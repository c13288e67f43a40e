"""Finding a short, nearby test for a model to imitate when it writes its own."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from mullover.core.excerpt import Excerpt
from mullover.localization.codebase import Codebase
from mullover.localization.lexical import identifiers, mask, words
from mullover.verification.file_roles import is_code, is_configuration, is_test

_FILES = 4
_SUSPECTS = 3
_TRIES = 10
_LONGEST = 800  # characters, with all that the test needs

_ASSERTION = re.compile(r"assert|expect|raises|\bt\.(?:Error|Fatal|is|equal)", re.IGNORECASE)
_IMPORT = re.compile(r"(?:import|from|use|using|package|#include)\b|.*\brequire\(")
_BINDS_NO_NAME = re.compile(r"package |#include|using |.*[ .:]\*;?$")


def nearby_test(code: Codebase, symptom: str, suspects: Sequence[Excerpt]) -> tuple[Excerpt, ...]:
    """Return the test that is most about the symptom, after the parts of its file that it needs."""
    # The first suspect's names count most, since they are listed most often.
    tops = (suspects[:count] for count in range(1, _SUSPECTS + 1))
    names = [name for top in tops for suspect in top for name in suspect.name.split(".") if name]
    relevance = partial(_relevance, words(symptom), names)
    paths = [p for p in code.texts if is_test(p) and is_code(p) and not is_configuration(p)]
    in_files = relevance([(path, code.texts[path]) for path in paths])
    nearest = sorted(paths, key=dict(zip(paths, in_files, strict=True)).__getitem__, reverse=True)
    tests = [
        found
        for path in nearest[:_FILES]
        for found in code.outline(path)
        if _is_a_test(found) and len(found.text) <= _LONGEST
    ]
    scores = relevance([(f"{test.path} {test.name}", test.text) for test in tests])
    order = sorted(range(len(tests)), key=lambda at: -scores[at] / (400 + len(tests[at].text)))
    patterns = (_with_what_it_needs(code, tests[at]) for at in order[:_TRIES])
    return next((parts for parts in patterns if sum(len(p.text) for p in parts) <= _LONGEST), ())


def _relevance(wanted: set[str], names: list[str], documents: list[tuple[str, str]]) -> list[float]:
    """Score each title and text by these words and names. Rare ones count more, as do names."""
    shared = [
        [*(words(title) & wanted), *(words(" ".join(identifiers(text))) & wanted)]
        + [f"`{name}`" for name in names if name in title or name in text]
        for title, text in documents
    ]
    holders = Counter(term for terms in shared for term in set(terms))
    return [math.fsum(math.log(1 + len(shared) / holders[t]) for t in terms) for terms in shared]


def _is_a_test(found: Excerpt) -> bool:
    is_helper = found.path.endswith(".py") and not found.name.rpartition(".")[2].startswith("test")
    return bool(found.body and not is_helper and _ASSERTION.search(found.text))


def _with_what_it_needs(code: Codebase, test: Excerpt) -> tuple[Excerpt, ...]:
    """Add the imports, the heads of the classes around it, and the helpers that it names."""
    outline, parts = code.outline(test.path), [test]
    parts += [found for found in outline if found.name and test.name.startswith(f"{found.name}.")]
    used = _names(parts)
    scope = test.name.rpartition(".")[0]
    for found in outline:
        owner, _, name = found.name.rpartition(".")
        is_needed = name in used or (name in ("setUp", "setup_method") and owner == scope)
        if is_needed and owner in ("", scope) and found not in parts:
            parts.append(found)
    used = _names(parts)
    imports = [line for found in outline if not found.name for line in _imports(found, used)]
    return tuple(sorted([*imports, *parts], key=lambda part: part.start))


def _names(parts: Sequence[Excerpt]) -> set[str]:
    return {name for part in parts for name in identifiers(" ".join(mask(part.path, part.text)))}


def _imports(block: Excerpt, used: set[str]) -> Iterator[Excerpt]:
    """Yield the lines that import these names. Of a list over many lines, also its two ends."""
    statements: list[dict[int, str]] = []
    for number, line in enumerate(mask(block.path, block.text), block.start):
        if re.match(r"[^\s)}]", line):
            statements.append({})
        if statements and line.strip():
            statements[-1][number] = line
    for lines in statements:
        first, last = min(lines), max(lines)
        if not _IMPORT.match(lines[first]):
            continue
        needed = {
            number
            for number, line in lines.items()
            if _BINDS_NO_NAME.match(line) or used.intersection(_bound(line))
        }
        if needed or block.path.endswith(".go"):  # whose imports are strings
            yield from (block.part(n, n) for n in sorted((needed or set(lines)) | {first, last}))


def _bound(line: str) -> list[str]:
    return identifiers(line.partition("import ")[2] or line)
