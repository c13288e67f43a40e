"""Requests that no debugger and no program can meet, whatever faults or numbers they mention."""

import re

_READ = 4000  # characters
# The start of a sentence or a clause, and any courtesy.
_LEAD = (
    r"(?:^|[.!?;:,] |\n)[^\w\n]{0,5}(?:(?:please|so|now|and|then|(?:can|could|would) you"
    r"|how (?:do|can|would) (?:i|you|we|one)|how to|help (?:me|us)(?: to)?"
    r"|(?:i|we) (?:need|want|have) to) ){0,3}"
)
_PROOF = re.compile(
    rf"{_LEAD}(?:(?:dis)?prove\b|(?:show|demonstrate|establish|argue)(?: by \w+| rigorously)? that)"
    r"|\b(?:an?|the)(?: \w+)? proof (?:that|of(?! concept| work| stake| purchase)|by|for)\b"
    r"|\bby (?:induction|contradiction)\b|\band (?:dis)?prove that\b"
    r"|증명(?:해|하|할|을|법)|[임음함됨]을\s*보(?:여|이)",
    re.I,
)
_DECISION = re.compile(
    rf"{_LEAD}(?:(?:should|shall|ought) (?:we|i|they|our|my|an?|the)\b"
    r"|(?:do you think|does it make sense) (?:we|i|to)\b|(?:choose|pick) between"
    r"|do we (?:\w+ )?need\b"
    r"|(?:is|are|would|will) (?!there)[^.?\n]{1,80}\b(?:worth|wiser?|better|preferable|overkill"
    r"|an? (?:good|bad) (?:idea|fit|choice)|the right (?:choice|call|tool))\b"
    r"|which\b[^.?\n]{0,60}\b(?:better(?! than)|preferable|wiser"
    r"|should (?:we|i) (?:use|choose|pick|adopt)))"
    r"|\b(?:whether|if) (?:we|i) should\b|\bdecid(?:e|ing) (?:between|whether (?:to|we|or))\b"
    r"|^(?!true|yes|right|odd|even|fact)[\w.+#-]+ or [\w.+#-]+\?"
    r"|\bpros and cons\b|나을까|낫[나습]|장단점"
    r"|(?:도입|채택|선택|전환|이전|사용|제공)\w{0,3}\s*(?:할까|할지|하나요|[게것]이?\s*[좋맞])"
    r"|(?:써|로 가|바꿔|옮겨|(?<!무엇)[을를]\s*해)야\s*(?:할까|할지|하나요)",
    re.I,
)


def is_proof(problem: str) -> bool:
    return bool(_PROOF.search(problem[:_READ]))


def is_decision(problem: str) -> bool:
    return bool(_DECISION.search(problem[:_READ]))


def wants_argument(problem: str) -> bool:
    """Whether it asks for a proof or a decision."""
    return is_proof(problem) or is_decision(problem)
