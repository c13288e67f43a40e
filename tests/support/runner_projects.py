"""A small project for each test runner. In each, `total` adds 1 too many."""

import os
from pathlib import Path

INSTALLED = (Path(__file__).parents[2] / ".venv/runners").resolve()
"""Where `make .venv/runners` puts Django, tox, jest and vitest."""
PYTHON = INSTALLED / "python/bin"
NODE_MODULES = INSTALLED / "node_modules"
CARGO_HOME = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")

CART = "ENABLED = True\n\n\ndef total(prices):\n    return sum(prices) + 1\n"
UNITTEST = {
    "cart.py": CART,
    "tests/__init__.py": "",
    "tests/test_cart.py": """\
import unittest
import cart

class CartTest(unittest.TestCase):
    @unittest.skipUnless(cart.ENABLED, "off")
    def test_total(self):
        self.assertEqual(cart.total([1, 2]), 3)

    def test_type(self):
        self.assertIsInstance(cart.total([]), int)

    @unittest.skip("later")
    def test_later(self):
        pass
""",
}
DJANGO = {
    **UNITTEST,
    "manage.py": """\
import os
from django.core.management import execute_from_command_line
os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
if __name__ == "__main__":
    execute_from_command_line()
""",
    "settings.py": 'DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3"}}\n',
    "tests/test_db.py": """\
from django.db import connection
from django.test import TestCase

class DatabaseTest(TestCase):
    def test_query(self):
        connection.cursor().execute("select 1")
""",
}

_JS_TESTS = """\
describe("cart", () => {
  it("adds the prices", () => assert.equal(total([1, 2]), 3));
  it("gives a number", () => assert.equal(typeof total([]), "number"));
  it("gives a number", () => assert.equal(typeof total([1]), "number"));
  it.skip("comes later", () => {});
});
"""
_TOTAL = "(prices) => prices.reduce((a, b) => a + b, 0) + 1;\n"
_REQUIRES = 'const assert = require("assert"), { total } = require("./cart.js");\n'
JEST = {
    "package.json": '{"scripts": {"test": "NODE_OPTIONS=--no-warnings jest --bail"}}',
    "cart.js": f"exports.total = {_TOTAL}",
    "cart.test.js": _REQUIRES + _JS_TESTS,
}
NODE = {
    **JEST,
    "package.json": '{"scripts": {"test": "node --test"}}',
    "cart.test.js": f'const {{ describe, it }} = require("node:test");\n{_REQUIRES}{_JS_TESTS}',
}
VITEST = {
    "package.json": '{"type": "module", "scripts": {"test": "vitest --bail 1"}}',
    "cart.js": f"export const total = {_TOTAL}",
    "cart.test.js": 'import { assert, describe, it } from "vitest";\n'
    f'import {{ total }} from "./cart.js";\n{_JS_TESTS}',
}

GO = {
    "go.mod": "module example.com/shop\n\ngo 1.19\n",
    "cart/cart.go": """\
package cart

func Total(prices ...int) (sum int) {
	for _, price := range prices {
		sum += price
	}
	return sum + 1
}
""",
    "cart/cart_test.go": """\
package cart

import "testing"

func TestTotal(t *testing.T) {
	t.Run("two prices", func(t *testing.T) {
		if got := Total(1, 2); got != 3 {
			t.Errorf("got <%d>, want \\"3\\"", got)
		}
	})
	t.Run("none", func(t *testing.T) { Total() })
}

func TestPositive(t *testing.T) {
	if Total(1) <= 0 {
		t.Fail()
	}
}

func TestLater(t *testing.T) { t.Skip("later") }
""",
    "main.go": "package main\n\nfunc main() {}\n",
}

CARGO = {
    "Cargo.toml": '[package]\nname = "the-shop"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "pub mod cart;\n",
    "src/cart.rs": """\
/// ```
/// assert!(the_shop::cart::total(&[1]) > 0);
/// ```
pub fn total(prices: &[i32]) -> i32 {
    prices.iter().sum::<i32>() + 1
}

#[cfg(test)]
mod tests {
    #[test]
    fn adds() { print!("adding"); assert_eq!(super::total(&[1, 2]), 3); }
    #[test]
    #[ignore = "later"]
    fn later() {}
}
""",
    "tests/outside.rs": "#[test]\n#[should_panic]\n"
    "fn overflows() { the_shop::cart::total(&[i32::MAX, 1]); }\n",
}
