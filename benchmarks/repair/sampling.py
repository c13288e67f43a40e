"""The plain way to a fix: show the code and its test, and sample until one passes."""

import itertools
import re

from arms.rows import ArmResult

from mullover import Message, Model, ModelReply, ModelRequest
from mullover.models.prefill import continuation, instruction
from repair.project import Project

REPLY_TOKENS = 600  # what mullover allows a small model
_TEMPERATURE = 0.8
_PROMPT = """\
The function `{function}` has a bug.

```{language}
{code}
```

It fails this test:

```{language}
{test}
```

Find the bug and fix it. Reply with the corrected function alone."""
# A small model goes on to copy the test or to try its function out, which would waste its tokens.
_ENDS = {
    "python": ("\ndef check", "\ndef test", "\ncheck(", "\nassert", "\nprint(", "\nif __name__"),
    "javascript": ("\nconst test", "\nconsole.", "\nmodule.exports"),
}


async def best_of(model: Model, project: Project, cap: int, most: int | None = None) -> ArmResult:
    """The first sample is greedy. The others are independent, and go on until the cap."""
    code = project.code.removesuffix(project.footer)
    *_, signature = re.finditer(rf"^(?:def|const|function) {project.function}\b.*\n", code, re.M)
    question = _PROMPT.format(
        function=project.function,
        language=project.language,
        code=code.strip(),
        test=project.test.strip(),
    )
    request = ModelRequest(
        messages=(Message(role="user", content=question, shared=True),),
        max_tokens=REPLY_TOKENS,
        prefill=f"```{project.language}\n{signature[0]}",
        stop=("```", *_ENDS[project.language]),
    )
    prompt, calls, read, written = await model.count_tokens(request), 0, 0, 0
    fix, failed = None, {project.code}
    for seed in itertools.islice(itertools.count(), most):
        if (max_tokens := min(cap - read - written - prompt, REPLY_TOKENS)) <= 0:
            break
        settings = {
            "max_tokens": max_tokens,
            "seed": seed,
            "temperature": _TEMPERATURE if seed else 0,
        }
        reply = await _complete(model, request.model_copy(update=settings))
        prompt = reply.input_tokens or prompt
        calls, read, written = calls + 1, read + prompt, written + (reply.output_tokens or 0)
        candidate = f"{code[: signature.end()]}{reply.text.rstrip()}\n{project.footer}"
        if candidate not in failed and await project.passes_check(candidate):
            fix = candidate
            break
        failed.add(candidate)
    return ArmResult(
        right=fix is not None and await project.is_fixed_by(fix),
        claimed=fix is not None,
        calls=calls,
        input_tokens=read,
        output_tokens=written,
        final=fix and project.change(fix),
    )


async def _complete(model: Model, request: ModelRequest) -> ModelReply:
    if model.abilities.prefill:
        return await model.complete(request)
    messages = (*request.messages, instruction(request.prefill))
    asked = request.model_copy(update={"messages": messages, "prefill": "", "stop": ()})
    reply = await model.complete(asked)
    return reply.model_copy(update={"text": continuation(reply.text, request, echoed=True)[0]})
