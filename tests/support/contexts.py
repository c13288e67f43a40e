"""A `Scope` on its own, for testing what lies below the techniques."""

from contextlib import asynccontextmanager, closing

from mullover import Budget, Message, ModelRequest
from mullover.runtime.client import ModelClient
from mullover.runtime.journal import Journal
from mullover.runtime.pool import ModelPool, ModelRef
from mullover.runtime.run import Run
from mullover.runtime.scope import Scope


@asynccontextmanager
async def context(folder, *models, budget=None, offline=False, concurrency=None, timeout=None):
    """The context and its journal. Opening the same folder again resumes."""
    with closing(Journal(folder / "journal.db", write=not offline)) as journal:
        run = Run("test", journal, budget or Budget(), offline=offline)
        refs = [
            ModelRef(number=n, name=m.name, abilities=m.abilities) for n, m in enumerate(models)
        ]
        clients = [
            ModelClient(run, model, concurrency=concurrency, timeout=timeout) for model in models
        ]
        pool = ModelPool(run, refs, clients, copy_of=None)
        try:
            yield Scope(run, pool), journal
        finally:
            await pool.close()


def question(text="Well?", max_tokens=100):
    return ModelRequest(messages=(Message(role="user", content=text),), max_tokens=max_tokens)


async def ask(ctx, text="Well?"):
    return (await ctx.request(question(text), str)).value
