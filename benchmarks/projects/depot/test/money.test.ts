import { expect, test } from "vitest";
import { formatMoney, split } from "../src/money";

test("odd cents go to the first shares", () => {
  expect(split(1001, 3)).toEqual([334, 334, 333]);
  expect(split(7, 1)).toEqual([7]);
});

test("nothing can be shared among nobody", () => {
  expect(() => split(100, 0)).toThrow(RangeError);
});

test.each([
  [0, "$0.00"],
  [1205, "$12.05"],
  [-99, "-$0.99"],
])("%i cents read as %s", (amount, text) => {
  expect(formatMoney(amount)).toBe(text);
});
