import type { Day } from "./calendar";

export interface Batch {
  sku: string;
  units: number;
  expires: Day;
}

export class Stock {
  private batches: Batch[] = [];

  receive(batch: Batch): void {
    if (batch.units <= 0) {
      throw new RangeError("a batch cannot be empty");
    }
    this.batches.push({ ...batch });
    this.batches.sort((a, b) => a.expires - b.expires);
  }

  /** A batch may still be sold on the day on which it expires. */
  private fresh(sku: string, today: Day): Batch[] {
    return this.batches.filter((batch) => batch.sku === sku && batch.expires >= today);
  }

  available(sku: string, today: Day): number {
    let units = 0;
    for (const batch of this.fresh(sku, today)) {
      units += batch.units;
    }
    return units;
  }

  /** Takes from the batches that expire first. Takes nothing if there is too little. */
  take(sku: string, units: number, today: Day): boolean {
    if (this.available(sku, today) < units) {
      return false;
    }
    let wanted = units;
    for (const batch of this.fresh(sku, today)) {
      const taken = Math.min(batch.units, wanted);
      batch.units -= taken;
      wanted -= taken;
    }
    return true;
  }
}
