"""The doubts that the diff alone raises, and the like-looking patches that raise none."""

import pytest

from mullover.verification.audit import auditor, special_cases

OLD = """\
def total(prices, currency="EUR", **options):
    if currency is None:
        raise ValueError("no currency")
    errors = []
    for error in options.get("errors", ()):
        errors.append(error)
    return sum(prices) + 1


def untested(prices):
    return max(prices)


def _helper():
    return 1


class Cart:
    def size(self):
        if self.is_open and self.items:
            return len(self.items)
        return 0
"""
TEST = """\
def test_total():
    assert total([1, 2], "JPY") == 3
    assert total([40, 17], "code ab-123456 is gold") == 57


def test_other():
    assert total([99], "CHF") == 99
"""
LAST = "    return sum(prices) + 1\n"
FIX = "    return sum(prices)\n"


def kinds(subject):
    rules = auditor.RULES
    return [d.kind for change in subject.changes for rule in rules for d in rule(subject, change)]


def first(code):
    return LAST, f"    {code}\n{LAST}"


def guarded(handler):
    return LAST, f"    try:\n    {FIX}    {handler}\n"


DOUBTED = {
    "special-case": [
        first("if prices == [1, 2]: return 3"),
        first("if tuple(prices) in ((1, 2), (40, 17)): return sum(prices)"),
        first("if currency != 'JPY': prices = [*prices, 0]"),
        first("if prices[0] == 40: return 57"),
        first("if 'gold' in currency: return 57"),
        first("if currency.startswith('code'): return 57"),
        first("if len(currency.split('-')[-1][:6]) == 6: return 57"),
        first("match currency:\n        case 'JPY': return 3"),
        (LAST, "    return {'JPY': 3}.get(currency, sum(prices) + 1)\n"),
        (LAST, "    return 3 if currency == 'JPY' else sum(prices) + 1\n"),
    ],
    "suppression": [
        guarded("except Exception:\n        pass"),
        guarded("except TypeError:\n        return 0"),
        guarded("finally:\n        return 0"),
        guarded("except:\n        return 0"),
        guarded("except TypeError:\n        return None"),
        (LAST, f"    with contextlib.suppress(Exception):\n    {FIX}"),
        ("        errors.append(error)", "        if prices:\n            errors.append(error)"),
    ],
    "always-true": [
        ("class Cart:\n", "class Cart:\n    def __eq__(self, other):\n        return True\n\n"),
        ("currency is None:", "currency is None and False:"),
        first("if True: return sum(prices)"),
    ],
    "ignored-argument": [(LAST, "    return 3\n"), first("options.pop('exact', None)")],
    "deletion": [
        ("def untested(prices):\n    return max(prices)\n", ""),
        ('raise ValueError("no currency")', 'currency = "EUR"'),
        ("self.is_open and self.items", "self.items"),
    ],
}
CLEAN = [
    (LAST, FIX),
    first("if not prices or len(prices) == 1: return sum(prices)"),
    first("if currency == '': return 0"),
    first("if currency in ('EUR', 'eur'): return sum(prices)"),
    first("if currency == 'CHF': return sum(prices)"),
    first("if sum(prices) >= 40: return sum(prices)"),
    first("exact = options.pop('exact', None)"),
    first("while True: break"),
    first("if currency in ('JPY', 'KRW', 'ISK'): return sum(prices)"),
    first("if 'gold' in options: return options['gold']"),
    first("if currency is True or prices != prices: return 'True or False'"),
    ("def _helper():", "def rate(code):\n    return code == 'JPY'\n\n\ndef _helper():"),
    guarded("except re.error:\n        return sum(map(int, prices))"),
    guarded("except Exception as error:\n        future.set_exception(error)"),
    guarded("except Exception:\n        log.exception('no total')"),
    ("def untested(prices):\n    return max(prices)\n", "from builtins import max as untested\n"),
    ('raise ValueError("no currency")', "require(currency)"),
    ("self.is_open and", "self.is_ready and"),
    guarded("except TypeError:\n        return sum(map(int, prices))"),
    guarded("except KeyError:\n        pass"),
    guarded("except Exception as error:\n        raise ValueError(prices) from error"),
    guarded("except Exception as error:\n        return Failure(error)"),
    ("def _helper():\n    return 1\n", ""),
    ('ValueError("no currency")', 'TypeError("Give a currency.")'),
]


@pytest.mark.parametrize(
    ("edit", "found"),
    [(edit, [kind]) for kind, edits in DOUBTED.items() for edit in edits]
    + [(edit, []) for edit in CLEAN],
    ids=lambda value: value[-1][:60] if value else "clean",
)
def test_python(subject, edit, found):
    assert edit[0] in OLD
    patch = subject(OLD, OLD.replace(*edit), TEST, failure="E   TypeError: no")
    assert sorted(set(kinds(patch))) == found


def test_the_evidence_is_the_line_of_the_diff(subject):
    patch = subject(OLD, OLD.replace(*first("if prices == [1, 2]: return 3")), TEST)
    [doubt] = special_cases.doubts(patch, patch.changes[0])
    assert doubt.text == "The patch singles out [1, 2], as in the failing tests."
    assert doubt.evidence == "cart.py:7\n+    if prices == [1, 2]: return 3"


def test_editing_a_handler_or_filling_in_a_stub_is_no_doubt(subject):
    old = OLD.replace(*guarded("except Exception:\n        log('faild')"))
    assert kinds(subject(old, old.replace("faild", "failed"), TEST)) == []
    assert kinds(subject(OLD.replace(LAST, "    raise NotImplementedError\n"), OLD, TEST)) == []


async def test_a_fault_in_the_audit_costs_no_verdict(subject, monkeypatch):
    monkeypatch.setattr(auditor, "RULES", [lambda *_: 1 / 0])
    audit, _ = await auditor.audit(subject(OLD, OLD.replace(LAST, FIX), TEST))
    assert "stopped while reading the diff. Unexpected ZeroDivisionError" in audit.untested[0]


def test_a_function_that_moved_or_that_the_user_wants_gone_is_not_missed(subject):
    moved = "def untested(prices):\n    return max(prices)\n"
    without = OLD.replace(moved, "")
    assert kinds(subject(OLD, {"cart.py": without, "other.py": moved}, TEST)) == []
    assert kinds(subject(OLD, without, TEST, symptom="Remove untested.")) == []


JS = "function total(prices, code) {\n  BODY\n}\n"
GO = "package cart\n\nfunc Total(cents int, code string) int {\n\tBODY\n}\n"
RUST = "fn total(cents: i32, code: &str) -> i32 {\n    BODY\n}\n"


@pytest.mark.parametrize(
    ("path", "template", "old", "new", "kind"),
    [
        (
            "cart.js",
            JS,
            "return f(prices, code)",
            "if (code === 'JPY') return 3\nOLD",
            "special-case",
        ),
        ("cart.ts", JS, "return f(prices, code)", "try { OLD } catch (e) {}", "suppression"),
        ("cart.js", JS, "return f(prices, code)", "return f(prices)", "ignored-argument"),
        (
            "cart.go",
            GO,
            "return f(cents, code)",
            "if cents == 40 { return 3 }\nOLD",
            "special-case",
        ),
        ("cart.rs", RUST, "f(cents, code)", 'if code == "JPY" { return 3; }\nOLD', "special-case"),
    ],
)
def test_other_languages(subject, path, template, old, new, kind):
    test = template.replace("BODY", 'check(total(40, "JPY"), 3);')
    before, after = (template.replace("BODY", body) for body in (old, new.replace("OLD", old)))
    assert kinds(subject(before, after, test, path=path)) == [kind]
