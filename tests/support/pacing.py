"""Models whose replies come when a test says, and a kill at a chosen point."""

import asyncio
import itertools
import os
import signal

from mullover.runtime.journal import Journal
from tests.support.scripted import Scripted, obliging


class Paced(Scripted):
    """Whenever the run has come to rest, lets out the reply with the lowest `turn`; or else all."""

    concurrency = 1000

    def __init__(self, turn=None, script=obliging):
        super().__init__(self._wait)
        self._turn, self._answer, self._waiting = turn, script, {}
        self.rounds = []
        """How many replies were let out each time."""

    async def open(self, notify):
        self._pacer = asyncio.create_task(self._pace())

    async def close(self):
        self._pacer.cancel()

    async def _wait(self, request):
        self._waiting[request.seed] = released = asyncio.Event()
        await released.wait()
        return self._answer(request)

    async def _pace(self):
        while True:
            for _ in range(200):
                await asyncio.sleep(0)
            if due := sorted(self._waiting, key=self._turn)[: 1 if self._turn else None]:
                self.rounds.append(len(due))
                for seed in due:
                    self._waiting.pop(seed).set()


def killed_at(statement, work, method="_sql"):
    """Do the work in a child that gets `kill -9` just before that use of its journal's method."""
    if not (child := os.fork()):
        uses, original = itertools.count(), getattr(Journal, method)

        def fatal(*arguments, **keywords):
            if next(uses) == statement:
                os.kill(os.getpid(), signal.SIGKILL)
            return original(*arguments, **keywords)

        setattr(Journal, method, fatal)
        try:
            asyncio.run(work())
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])
