import { type Cents, percentOf, sum } from "./money";

export interface Item {
  sku: string;
  price: Cents;
  grams: number;
  units: number;
}

export interface Coupon {
  percent: number;
  minimum: Cents;
  cap: Cents;
}

const BULK_TIERS = [
  { units: 50, percent: 15 },
  { units: 10, percent: 5 },
];

function bulkPercent(units: number): number {
  const tier = BULK_TIERS.find((candidate) => units >= candidate.units);
  return tier === undefined ? 0 : tier.percent;
}

export function linePrice(item: Item): Cents {
  const full = item.price * item.units;
  return full - percentOf(full, bulkPercent(item.units));
}

export function subtotal(items: Item[]): Cents {
  return sum(items.map(linePrice));
}

export function couponValue(amount: Cents, coupon?: Coupon): Cents {
  if (!coupon || amount < coupon.minimum) {
    return 0;
  }
  return Math.min(percentOf(amount, coupon.percent), coupon.cap);
}
