import type { Calendar, Day } from "./calendar";
import { type Cents, formatMoney, percentOf, split } from "./money";
import { type Coupon, couponValue, type Item, subtotal } from "./pricing";
import { arrival, postage } from "./shipping";
import type { Stock } from "./stock";

const TAX_PERCENT = 8;

export interface Order {
  items: Item[];
  day: Day;
  hour: number;
  express?: boolean;
  coupon?: Coupon;
}

export function total(order: Order): Cents {
  const before = subtotal(order.items);
  const goods = before - couponValue(before, order.coupon);
  const tax = percentOf(goods, TAX_PERCENT);
  return goods + tax + postage(order.items, goods, order.express ?? false);
}

export function instalments(order: Order, months: number): string[] {
  return split(total(order), months).map(formatMoney);
}

export class Desk {
  constructor(
    private readonly stock: Stock,
    private readonly calendar: Calendar,
  ) {}

  private missing(order: Order): string[] {
    return order.items
      .filter((item) => this.stock.available(item.sku, order.day) < item.units)
      .map((item) => item.sku);
  }

  /** Takes the goods from stock and returns the day on which they arrive. */
  place(order: Order): Day {
    const missing = this.missing(order);
    if (missing.length > 0) {
      throw new Error(`out of stock: ${missing.join(", ")}`);
    }
    for (const item of order.items) {
      this.stock.take(item.sku, item.units, order.day);
    }
    return arrival(this.calendar, order.day, order.hour, order.express ?? false);
  }
}
