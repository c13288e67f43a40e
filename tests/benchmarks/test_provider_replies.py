import json

import provider_replies
import pytest


def record(content="391", **usage):
    choice = {"message": {"content": content}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 11} | usage
    body = json.dumps({"model": "any", "choices": [choice], "usage": usage})
    return {"provider": "other", "api": "chat", "status": 200, "stream": False, "body": body}


async def test_a_reply_that_is_read_rightly_has_no_faults():
    assert await provider_replies.check(record("<think>Hm.</think>391", total_tokens=50)) == []


@pytest.mark.parametrize(
    ("target", "broken", "field"),
    [
        ("reading.continuation", lambda text, *_, **__: (text[:2], False), "text"),
        ("chat._usage", lambda usage: usage, "output_tokens"),
    ],
)
async def test_a_misreading_is_reported(monkeypatch, target, broken, field):
    monkeypatch.setattr(f"mullover.models.remote.{target}", broken)
    faults = await provider_replies.check(record(total_tokens=50))
    assert any(f"complete: {field}: " in fault for fault in faults)
