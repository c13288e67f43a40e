const LANE = 22;
const TALLEST_TIMELINE = 320;
const COLOURS = 6;

/** Draw a bar for each attempt at a call. Concurrent attempts are stacked. */
function drawTimeline({ calls, texts, seconds }) {
  const bars = calls
    .flatMap((call) => call.spans.map(([start, end]) => ({ call, start, end })))
    .sort((a, b) => a.start - b.start);
  const total = bars.reduce((most, bar) => Math.max(most, bar.end ?? bar.start), seconds) || 1;
  const steps = [...new Set(calls.map((call) => call.step))];
  const colour = (step) => `step-${steps.indexOf(step) % COLOURS}`;

  // A call that is in flight, or was when the run was killed, has no end time: draw a mark.
  const lanes = [];
  for (const bar of bars) {
    const free = lanes.findIndex((busyUntil) => busyUntil <= bar.start);
    bar.lane = free < 0 ? lanes.length : free;
    lanes[bar.lane] = bar.end ?? bar.start + total / 100;
  }
  const lane = Math.min(LANE, TALLEST_TIMELINE / lanes.length);
  const chart = shape("svg", { width: "100%", height: lanes.length * lane });
  const percent = (time) => `${(100 * time) / total}%`;
  for (const [number, bar] of bars.entries()) {
    const length = bar.end === null ? total / 100 : bar.end - bar.start;
    bar.element = shape("rect", {
      class: `${colour(bar.call.step)} ${bar.end === null ? "unended" : ""}`,
      "data-bar": number,
      x: percent(bar.start),
      y: bar.lane * lane + 1,
      width: percent(Math.max(length, total / 500)),
      height: lane * 0.8,
      rx: 3,
    });
    chart.append(bar.element);
  }

  const inSeconds = (time) => `${Number(time.toPrecision(3))} s`;
  const axis = [0, 0.25, 0.5, 0.75, 1].map((share) => make("span", inSeconds(share * total)));
  const legend = steps.map((step) => make(`span.key.${colour(step)}`, step));
  const view = byId("timeline");
  view.append(chart, make("div.axis.quiet", axis), make("div", legend));
  byId("overlap").textContent =
    `${counted(bars.length, "call")}, up to ${lanes.length} at once. Choose one to read it.` +
    (bars.some((bar) => bar.end === null) ? " A pale mark has no end on record." : "");

  let at = -1;
  function choose(number) {
    if (!bars[number]) return;
    bars[at]?.element.classList.remove("selected");
    const { call, start, end, element } = bars[(at = number)];
    element.classList.add("selected");
    const span = end === null ? "no end on record" : `for ${inSeconds(end - start)}`;
    byId("call").replaceChildren(
      make("h4", `${call.step}: at ${inSeconds(start)}, ${span}`),
      ...call.thoughtRoles.map(([id, did]) => linkTo(id, `It ${did} thought ${id}`)),
      exchange(call, texts),
    );
  }
  chart.addEventListener("click", ({ target }) => choose(Number(target.dataset.bar)));
  view.addEventListener("keydown", ({ key }) => {
    if (key === "ArrowRight" || key === "ArrowLeft") choose(at + (key === "ArrowRight" ? 1 : -1));
  });
}
