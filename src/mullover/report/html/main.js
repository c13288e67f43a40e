const run = JSON.parse(byId("data").textContent);

const graph = new Graph(run.thoughts, (node) => {
  byId("detail").replaceChildren(...thoughtDetails(node, run.calls, run.texts));
  byId("detail").scrollTop = 0;
});
const passed = ["verified", "doubted"];
const verified = run.thoughts.findLast((thought) => thought.chosen && passed.includes(thought.state));
graph.select(graph.nodes.get(verified?.id ?? run.winner) ?? graph.roots[0]);
if (run.calls.length) drawTimeline(run);
if (run.patch) {
  offerPatch(run.patch, run.id);
  bringPatchIntoView();
}

let found = [];
function goToMatch(number) {
  const [all, asked] = [run.thoughts.length, byId("search").value.trim()];
  const place = found.length ? `${number + 1} of ${found.length}` : "No match";
  byId("found").value = asked ? place : counted(all, "thought");
  graph.select(found[number]);
  if (!found[number]) return;
  for (const check of byId("detail").querySelectorAll(":scope > details")) {
    check.open = check.textContent.toLowerCase().includes(asked.toLowerCase());
  }
}
goToMatch(0);

byId("search").addEventListener("input", ({ target }) => {
  found = graph.search(target.value);
  goToMatch(0);
});
byId("search").addEventListener("keydown", ({ key }) => {
  if (key === "Enter") goToMatch((found.indexOf(graph.selected) + 1) % found.length);
});
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").focus();
  }
});

const buttons = {
  unfold: () => graph.foldOffPath(false),
  fold: () => graph.foldOffPath(true),
  "zoom-in": () => graph.zoomBy(1.25),
  "zoom-out": () => graph.zoomBy(0.8),
  theme() {
    const { style } = document.documentElement;
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    style.colorScheme = (style.colorScheme || system) === "dark" ? "light" : "dark";
  },
};
for (const [id, action] of Object.entries(buttons)) byId(id).addEventListener("click", action);

document.addEventListener("click", ({ target }) => {
  if (!target.dataset.thought) return;
  graph.select(graph.nodes.get(target.dataset.thought));
  byId("reasoning").scrollIntoView();
  graph.view.focus({ preventScroll: true });
});
