import { beforeEach, describe, expect, it } from "vitest";
import { Stock } from "../src/stock";

describe("the shelves", () => {
  let stock: Stock;

  beforeEach(() => {
    stock = new Stock();
    stock.receive({ sku: "tea", units: 5, expires: 20 });
    stock.receive({ sku: "tea", units: 3, expires: 10 });
    stock.receive({ sku: "rice", units: 9, expires: 90 });
  });

  it("hold goods until the end of their last day", () => {
    expect(stock.available("tea", 10)).toBe(8);
    expect(stock.available("tea", 11)).toBe(5);
  });

  it("give up the oldest goods first", () => {
    expect(stock.take("tea", 4, 0)).toBe(true);
    expect(stock.available("tea", 11)).toBe(4);
  });

  it("can be emptied but not overdrawn", () => {
    expect(stock.take("rice", 10, 0)).toBe(false);
    expect(stock.take("rice", 9, 0)).toBe(true);
  });

  it("refuse an empty delivery", () => {
    expect(() => stock.receive({ sku: "tea", units: 0, expires: 1 })).toThrow(RangeError);
  });
});
