"""dspy's chain of thought on one question, several times, and the majority of its answers."""

from contextlib import suppress

import inside
from dspy_model import language_model


def main() -> None:
    settings = inside.read_settings()
    import dspy
    from dspy.utils.exceptions import AdapterParseError

    url = inside.gateway(settings["channel"])
    model = language_model(url, temperature=0.7, max_tokens=settings["reply_tokens"], timeout=3600)
    adapters = {"json": dspy.JSONAdapter, "chat": dspy.ChatAdapter, "xml": dspy.XMLAdapter}
    dspy.configure(lm=model, adapter=adapters[settings["adapter"]]())
    signature = dspy.Signature("question -> answer: float", "Solve the word problem.")
    # By default it asks only for a short plan, which leaves the model to do the sums unwritten.
    working = dspy.OutputField(desc="The solution step by step, with each calculation written out.")
    working.annotation = str
    chain, samples = dspy.ChainOfThought(signature, rationale_field=working), []
    # With `n`, dspy makes the same calls in turn, but one unreadable reply loses them all.
    for seed in range(settings["samples"]):
        with suppress(AdapterParseError):
            samples.append(chain(question=settings["question"], config={"seed": seed}))
    answer = dspy.majority(samples, field="answer").answer if samples else None
    inside.report(None if answer is None else f"{answer:.15g}")


if __name__ == "__main__":
    main()
