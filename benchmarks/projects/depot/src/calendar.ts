/** Days count from a Monday, which is day 0. */
export type Day = number;

export function isWeekend(day: Day): boolean {
  return day % 7 >= 5;
}

export class Calendar {
  constructor(private readonly holidays: Day[] = []) {}

  isOpen(day: Day): boolean {
    return !isWeekend(day) && !this.holidays.includes(day);
  }

  /** The day itself if the depot is open then, or else the next on which it is. */
  nextOpen(day: Day): Day {
    return this.isOpen(day) ? day : this.nextOpen(day + 1);
  }

  addWorkingDays(start: Day, count: number): Day {
    let day = this.nextOpen(start);
    for (let done = 0; done < count; done++) {
      day = this.nextOpen(day + 1);
    }
    return day;
  }
}
