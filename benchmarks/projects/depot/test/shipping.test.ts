import { describe, expect, it } from "vitest";
import { Calendar } from "../src/calendar";
import { arrival, pack, postage } from "../src/shipping";
import { rice, tea } from "./goods";

describe("parcels", () => {
  it("are filled to the limit", () => {
    expect(pack([rice(3), tea(2)])).toEqual([5000, 3000]);
  });

  it("cost more for each kilo begun", () => {
    expect(postage([tea(5)], 2250, false)).toBe(475);
  });

  it("are free for large orders, unless hurried", () => {
    expect(postage([rice(2)], 10000, false)).toBe(0);
    expect(postage([rice(2)], 10000, true)).toBe(1400);
  });
});

describe("delivery", () => {
  it("takes three days", () => {
    expect(arrival(new Calendar(), 0, 9, false)).toBe(3);
  });

  it("starts a day later from three o'clock", () => {
    expect(arrival(new Calendar(), 0, 15, true)).toBe(2);
  });

  it("pauses on Saturdays, Sundays and holidays", () => {
    expect(arrival(new Calendar([7]), 4, 9, true)).toBe(8);
  });
});
