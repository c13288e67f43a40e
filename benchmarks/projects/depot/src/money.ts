export type Cents = number;

/** The given percentage of an amount, to the nearest cent. */
export function percentOf(amount: Cents, percent: number): Cents {
  return Math.round((amount * percent) / 100);
}

export const sum = (amounts: number[]): number => {
  return amounts.reduce((total, amount) => total + amount, 0);
};

/** Shares that differ by at most a cent, the larger ones first. */
export function split(amount: Cents, ways: number): Cents[] {
  if (!Number.isInteger(ways) || ways < 1) {
    throw new RangeError(`cannot split ${ways} ways`);
  }
  const share = Math.floor(amount / ways);
  const extra = amount - share * ways;
  return Array.from({ length: ways }, (_, index) => (index < extra ? share + 1 : share));
}

export function formatMoney(amount: Cents): string {
  const sign = amount < 0 ? "-" : "";
  const whole = Math.floor(Math.abs(amount) / 100);
  const cents = String(Math.abs(amount) % 100).padStart(2, "0");
  return `${sign}$${whole}.${cents}`;
}
