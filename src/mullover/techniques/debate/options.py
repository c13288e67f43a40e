"""Finding a debate's positions: the options that the problem names, and any that it overlooks."""

from contextlib import suppress
from typing import Annotated

from pydantic import BeforeValidator

from mullover.context import Context, user
from mullover.context.output import Reply, Text, bounded, sentence
from mullover.core.model import Message
from mullover.runtime.replies import ParseError
from mullover.tasks.templates import prompts_beside
from mullover.techniques.debate.board import Board

_EXAMPLE_REPLY = Message(role="assistant", content='{"options": ["Take the train", "Drive"]}')
_prompt = prompts_beside(__file__)

_Texts = Annotated[
    list[Annotated[Text, sentence(80)]],
    BeforeValidator(lambda value: value if isinstance(value, list) else [value]),
]


class Options(Reply):
    questions: _Texts = []
    options: Annotated[_Texts, bounded(minItems=2, maxItems=6)] = []
    others: _Texts = []

    def model_post_init(self, _: object) -> None:
        if not any([*self.options, *self.others]):
            raise ParseError('List the "options".')


async def list_options(ctx: Context, board: Board, sides: int) -> None:
    """Put the positions on the board. It stays empty if the budget or the reply allows none."""
    guided = ctx.job.lead.profile.is_guided
    schema = Options.shape(questions=None, others=None) if guided else Options.shape()
    question = _prompt("options", guided=guided, sides=sides)
    # Without an example, a small model lists the sentences of the problem.
    example = [user(_prompt("example", question=question)), _EXAMPLE_REPLY] if guided else []
    with ctx.until_spent(), suppress(ParseError):
        reply = await ctx.ask(board.problem, question, Options, schema=schema, example=example)
        found = reply.value
        board.questions = list(filter(None, found.questions))
        for text in [*found.options, *found.others[: max(sides - len(found.options), 1)]]:
            board.add_position(text, reply)
