"""The blind comparison's own logic, on a stub."""

import json

import preference

from tests.support.stub_server import ChatStub


def test_mullover_is_preferred_only_if_it_wins_in_both_orders(tmp_path, capsys):
    cases = tmp_path / "cases.jsonl"
    lines = (
        {"id": name, "problem": f"{name}?", "technique": "direct"} for name in ("fair", "biased")
    )
    cases.write_text("\n".join(map(json.dumps, lines)))

    def judge(body):
        [text] = (message["content"] for message in body["messages"])
        assert "mullover" not in text
        first = "biased?" in text or text.index("Thorough.") < text.index("Hasty.")
        return f"So.\n**Preferred: {'A' if first else 'B'}**"

    def run(stage, reply):
        with ChatStub(reply) as stub:
            preference.main([str(cases), stage, "-m", stub.spec, "--results", str(tmp_path)])
        return len(stub.requests)

    assert run("mullover", lambda _: "Thorough.") == run("plain", lambda _: "Hasty.") == 2
    assert (run("judge", judge), run("judge", judge)) == (4, 0)
    *_, fair, biased, _, total = capsys.readouterr().out.splitlines()
    assert fair.endswith("| mullover | mullover | yes |")
    assert biased.endswith("| mullover | plain | no |")
    assert "1 of 2" in total
