import type { Calendar, Day } from "./calendar";
import { type Cents, sum } from "./money";
import type { Item } from "./pricing";

const PARCEL_GRAMS = 5000;
const FREE_FROM: Cents = 10000;
const CUT_OFF_HOUR = 15;

/** The weight of each parcel, when every unit goes into the first that has room. */
export function pack(items: Item[]): number[] {
  const parcels: number[] = [];
  for (const item of items) {
    for (let unit = 0; unit < item.units; unit++) {
      const index = parcels.findIndex((grams) => grams + item.grams <= PARCEL_GRAMS);
      if (index === -1) {
        parcels.push(item.grams);
      } else {
        parcels[index] += item.grams;
      }
    }
  }
  return parcels;
}

const parcelRate = (grams: number): Cents => {
  const kilos = Math.ceil(grams / 1000);
  return 400 + 75 * (kilos - 1);
};

export function postage(items: Item[], goods: Cents, express: boolean): Cents {
  if (!express && goods >= FREE_FROM) {
    return 0;
  }
  const standard = sum(pack(items).map(parcelRate));
  return express ? standard * 2 : standard;
}

export function arrival(calendar: Calendar, day: Day, hour: number, express: boolean): Day {
  const dispatch = hour < CUT_OFF_HOUR ? day : day + 1;
  return calendar.addWorkingDays(dispatch, express ? 1 : 3);
}
