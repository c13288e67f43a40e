import { describe, expect, it } from "vitest";
import { Calendar } from "../src/calendar";
import { Desk, instalments, total } from "../src/orders";
import { Stock } from "../src/stock";
import { rice, tea } from "./goods";

const monday = { day: 0, hour: 9 };

describe("the bill", () => {
  it("adds tax and carriage", () => {
    expect(total({ ...monday, items: [tea(2)] })).toBe(1372);
  });

  it("is lower by the unit from ten units", () => {
    expect(total({ ...monday, items: [tea(10)] })).toBe(5167);
  });

  it("honours a coupon from its minimum", () => {
    const coupon = { percent: 10, minimum: 2000, cap: 250 };
    expect(total({ ...monday, items: [rice(1)], coupon })).toBe(1630);
    expect(total({ ...monday, items: [rice(2)], coupon })).toBe(2644);
  });

  it("can be paid by the month", () => {
    expect(instalments({ ...monday, items: [tea(2)] }, 3)).toEqual(["$4.58", "$4.57", "$4.57"]);
  });
});

describe("the desk", () => {
  function open() {
    const stock = new Stock();
    stock.receive({ sku: "tea", units: 4, expires: 30 });
    return { stock, desk: new Desk(stock, new Calendar()) };
  }

  it("sells the last units and promises a day", () => {
    const { stock, desk } = open();
    expect(desk.place({ ...monday, items: [tea(4)] })).toBe(3);
    expect(stock.available("tea", 0)).toBe(0);
  });

  it("sells nothing when a part is lacking", () => {
    const { stock, desk } = open();
    expect(() => desk.place({ ...monday, items: [tea(1), rice(1)] })).toThrow("stock: rice");
    expect(stock.available("tea", 0)).toBe(4);
  });
});
