"""A scripted model that has a sensible reply for any task or technique."""

import itertools
import json
import re
from fractions import Fraction

from tests.support.scripted import asked_for, calls, obliging, prompt


def moves(request):
    """Every legal move in the Game of 24."""
    numbers = map(Fraction, re.findall(r"Numbers left: (.*)", prompt(request))[-1].split())
    for a, b in itertools.permutations(numbers, 2):
        results = {"+": a + b, "-": a - b, "*": a * b}
        yield from (f"{a} {sign} {b} = {value}" for sign, value in results.items() if value > 0)


def helpful(request):
    keys, text = asked_for(request), prompt(request)
    if request.tools and not keys and not any(m.role == "tool" for m in request.messages):
        return calls(("python", {"code": "print(17 * 23)"}))
    if "Numbers left" in text and keys == {"text"}:
        return {"thoughts": [{"text": move} for move in moves(request)]}
    if "Numbers left" in text and "verdict" in keys:
        left = re.findall(r"Numbers left: (.*)", text)[-1]
        return {"verdict": "sure" if left in ("6 10 20", "4 20") else "likely"}
    if "guidance" in keys:
        steps = [{"title": t, "instruction": f"Find the {t}."} for t in ("Facts", "Sums")]
        return {"steps": steps, "criteria": ["thrift"], "guidance": "Mind the limit."}
    if keys == {"steps"}:
        return re.sub(r'(?<="expression": ")thought', "1 +", json.dumps(obliging(request)))
    if keys == {"thought", "actions"}:
        call = (
            ("finish", {"answer": "391"}) if "Observation" in text else ("think", {"thoughts": ""})
        )
        return {"thought": "So.", "actions": [dict(zip(("tool", "arguments"), call, strict=True))]}
    if keys == {"arrival", "nights"}:
        return {"arrival": "2027-05-03", "nights": 3}
    if "findings" in keys:
        return {"findings": [], "score": 9}
    if "options" in keys:
        return {"options": ["391", "381"]}
    if "argument" in keys or "posts" in keys:
        point = {"argument": f"Point {request.seed} on 391.", "evidence": "17 * 23 = 391"}
        return {"posts": [point | {"target": 1, "stance": "support"}]} if "posts" in keys else point
    if '"Chosen:"' in text:
        return "It is 391.\nChosen: 1"
    if "learnt" in keys:
        return {"what": "A product.", "how": "Multiply."}
    if "parts" in keys:
        return {"parts": [{"task": "17 * 20?"}, {"task": "17 * 3?"}]}
    if "Write a Python program" in text:
        return "```python\nprint(17 * 23)\n```"
    way = f"Way {request.seed}: 17 * 23 = 391\nAnswer: 391"
    if keys == {"text"}:
        count = request.json_schema["properties"]["thoughts"]["maxItems"]
        return {"thoughts": [f"{number}. {way}" for number in range(count)]}
    return obliging(request) if keys else way
