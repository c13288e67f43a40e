import pytest

from mullover.localization import similarity

TEXTS = ["def parse_date(text)", "def send_mail(recipient, subject)", "def add_tax(price)"]


@pytest.mark.real_model
def test_embeddings_find_what_shares_no_word(model_cache):
    assert similarity.nearest("notify the customer by e-letter", TEXTS)[0][0] == 1


def test_without_them_keywords_rank_and_say_so(monkeypatch):
    monkeypatch.setattr(similarity, "_embedder", lambda: "Not installed.")
    order, note = similarity.nearest("where taxes are added", TEXTS)
    assert (order[0], note) == (2, "Keywords stand in for embeddings. Not installed.")
