"""Stored runs for the views to show, and a browser to show them in."""

import shutil
import sys
from contextlib import contextmanager

import mullover
from tests.support.bugs import CAUSE, FILES, RIGHT, WRONG, engineer
from tests.support.projects import repository
from tests.support.scripted import Scripted, in_turn

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")

HOSTILE = (
    '</script><script>window.broken=1</script><img src=x onerror="window.broken=1"> <!-- '
    "{{ 7*7 }} {x} [bold]b[/bold] [a](b) ``` *c* @someone \x1b[31m\x1b]0;title\x07 \u202e 한글"
)


def debate():
    """Two positions, each with an argument, an attack on the first, and a ruling against it."""
    simple = {"target": 1, "stance": "support", "argument": "One deploy is simple."}
    apart = {"target": 2, "stance": "support", "argument": "Parts scale apart."}
    attack = {"target": 1, "stance": "refute", "argument": "Builds grow slow."}
    script = in_turn(
        {"options": ["Keep the monolith.", "Split into services."]},
        {"posts": [simple]},
        {"posts": [apart, attack]},
        "Split, most likely.",
        {"best": 2},
        "Split, since the parts scale apart.\nChosen: 2",
    )
    options = {"debate.rounds": 0}
    return mullover.solve_sync(
        "One or many?", models=Scripted(script), technique="debate", options=options
    )


def debug(folder, problem="too high", *, cause="The rate is wrong.", output=""):
    """A first patch fails the check, which prints `output`, and a later one passes."""
    project = repository(folder, FILES | {"output.txt": output})
    patches = in_turn(WRONG | {"cause": cause}, RIGHT | {"cause": cause})
    return mullover.solve_sync(
        problem,
        repo=project,
        check=f"cat output.txt; {sys.executable} -S -c 'from prices import *; assert tax(20) == 4'",
        repeat=1,
        n_generate=1,
        task="debug",
        models=Scripted(engineer(patches, [CAUSE | {"cause": cause}])),
    )


def sprawl(thoughts, *, fan_out=5, **options):
    """A run of so many thoughts, each written by a call of its own and then scored."""

    async def grow(ctx, problem):
        made = [problem]

        async def write(ctx, parent):
            reply = await ctx.ask(parent, f"Go on from this.\n{parent.text}")
            thought = ctx.add(parent, "step", reply.value, model=reply.model)
            return ctx.assess(thought, ctx.random().randrange(5) / 4, "check", "by lot")

        for parent in made:
            if (wanted := min(fan_out, thoughts - 1 - len(made))) > 0:
                made += await ctx.gather([lambda ctx, parent=parent: write(ctx, parent)] * wanted)
        return ctx.add(made[-1], "answer", "The needle.")

    return mullover.solve_sync(
        "Think of everything. " * 100,
        models=Scripted(lambda request: f"Idea {request.seed}. " + "It goes on a while. " * 15),
        technique=grow,
        budget=mullover.Budget(max_calls=thoughts, max_tokens=10**9),
        **options,
    )


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        yield browser
        browser.close()
