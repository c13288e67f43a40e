const ROW = 60;
const CARD = 52;
const INDENT = 28;
const MARGIN = 12;
const NARROWEST_CARD = 240;
const GUTTER = 28; // for the links that cross from one branch to another
const UNFOLDED_UP_TO = 200;

/** The tree of thoughts. Only the visible rows are in the DOM, so it scales to any size. */
class Graph {
  constructor(thoughts, onSelect) {
    this.view = byId("graph");
    this.onSelect = onSelect;
    this.zoom = 1;
    this.matches = null;
    this.nodes = new Map(thoughts.map((thought) => [thought.id, { ...thought, children: [] }]));
    this.roots = [];
    for (const node of this.nodes.values()) {
      node.parent = this.nodes.get(node.parentId);
      (node.parent?.children ?? this.roots).push(node);
    }
    this.foldOffPath(thoughts.length > UNFOLDED_UP_TO);

    this.view.addEventListener("scroll", () => this.draw());
    this.view.addEventListener("click", (event) => this.click(event));
    this.view.addEventListener("keydown", (event) => this.press(event));
    new ResizeObserver(() => this.draw()).observe(this.view);
  }

  /** Fold all that is not on the way to the answer, or else unfold everything. */
  foldOffPath(folded) {
    for (const node of this.nodes.values()) node.folded = folded && !node.chosen && !!node.parent;
    this.layOut();
  }

  fold(node, folded) {
    node.folded = folded;
    this.layOut();
  }

  zoomBy(factor) {
    const top = this.view.scrollTop / this.zoom;
    this.zoom = Math.min(Math.max(this.zoom * factor, 0.3), 2);
    this.draw();
    this.view.scrollTop = top * this.zoom;
  }

  /** Dim the thoughts that do not contain these words, and return those that do. */
  search(words) {
    const sought = words.trim().toLowerCase();
    const found = [...this.nodes.values()].filter((node) => {
      const { id, role, state, model, action, text, assessments, evidence, checks, diff } = node;
      const lines = diff?.map(([, line]) => line);
      const parts = [id, role, state, model, action, text, assessments, evidence, checks, lines];
      node.haystack ??= parts.flat(2).join("\n").toLowerCase();
      return sought && node.haystack.includes(sought);
    });
    this.matches = sought ? new Set(found) : null;
    this.draw();
    return found;
  }

  select(node) {
    if (!node) return;
    this.selected = node;
    for (let above = node.parent; above; above = above.parent) above.folded = false;
    this.layOut();
    const { view, zoom } = this;
    const within = (now, least, most) => Math.min(Math.max(now, least), most);
    const [left, top] = [(node.x - MARGIN) * zoom, (node.y - MARGIN) * zoom];
    view.scrollTop = within(view.scrollTop, top + (ROW + MARGIN) * zoom - view.clientHeight, top);
    view.scrollLeft = within(view.scrollLeft, left + NARROWEST_CARD * zoom - view.clientWidth, left);
    this.draw();
    this.onSelect(node);
  }

  click({ target }) {
    const node = this.nodes.get(target.closest(".card")?.dataset.id);
    if (node && target.closest(".toggle")) this.fold(node, !node.folded);
    else this.select(node);
  }

  press(event) {
    const { rows, selected } = this;
    if (!selected || event.ctrlKey || event.metaKey || event.altKey) return;
    const at = rows.indexOf(selected);
    const open = selected.children.length && !selected.folded;
    const action = {
      ArrowDown: () => this.select(rows[at + 1]),
      ArrowUp: () => this.select(rows[at - 1]),
      ArrowLeft: () => (open ? this.fold(selected, true) : this.select(selected.parent)),
      ArrowRight: () => (open ? this.select(selected.children[0]) : this.fold(selected, false)),
      Home: () => this.select(rows[0]),
      End: () => this.select(rows.at(-1)),
      "+": () => this.zoomBy(1.25),
      "-": () => this.zoomBy(0.8),
    }[event.key];
    if (action) {
      event.preventDefault();
      action();
    }
  }

  /** Position the rows. An only child is not indented, so that a long chain stays narrow. */
  layOut() {
    this.rows = [];
    this.deepest = 0;
    for (const node of this.nodes.values()) node.shown = false;
    const stack = this.roots.toReversed();
    while (stack.length) {
      const node = stack.pop();
      const { parent } = node;
      const inset = parent && (parent.children.length > 1 || node.stance) ? INDENT : 0;
      node.x = (parent?.x ?? MARGIN) + inset;
      node.y = MARGIN + this.rows.length * ROW;
      node.level = (parent?.level ?? 0) + 1;
      node.shown = true;
      this.rows.push(node);
      this.deepest = Math.max(this.deepest, node.x);
      if (!node.folded) stack.push(...node.children.toReversed());
    }
    this.draw();
  }

  draw() {
    const { view, rows, zoom } = this;
    const width = Math.max(view.clientWidth / zoom, this.deepest + NARROWEST_CARD + GUTTER);
    const height = rows.length * ROW + 2 * MARGIN;
    const size = (scale) => ({ width: `${width * scale}px`, height: `${height * scale}px` });
    Object.assign(byId("extent").style, size(zoom));
    Object.assign(byId("canvas").style, size(1), { transform: `scale(${zoom})` });

    const top = view.scrollTop / zoom - 2 * ROW;
    const bottom = (view.scrollTop + view.clientHeight) / zoom + ROW;
    const inView = (node) => node === this.selected || (node.y > top && node.y < bottom);
    byId("cards").replaceChildren(...rows.filter(inView).map((n) => this.card(n, width - GUTTER)));
    byId("edges").replaceChildren(...this.edges(top, bottom, width - GUTTER));
    if (this.selected?.shown) view.setAttribute("aria-activedescendant", `t${this.selected.id}`);
    else view.removeAttribute("aria-activedescendant");
  }

  card(node, right) {
    const { children, folded, state } = node;
    const toggle = children.length ? (folded ? `▸ ${children.length}` : "▾") : "";
    const origin = [node.model, node.action].filter(Boolean).join(" · ");
    const card = make(
      `div.card.${state}.${node.stance ?? ""}`,
      make(toggle ? "span.toggle" : "span", toggle),
      make("span.facts", make("b", node.role), make("span.quiet", origin)),
      make("span.verdict", node.score, " ", badge(state)),
      make("span.text", node.caption ?? node.text?.slice(0, 400)),
    );
    card.classList.toggle("on-path", !!node.chosen);
    card.classList.toggle("dimmed", !!this.matches && !this.matches.has(node));
    const [left, top, width, height] = [node.x, node.y, right - node.x, CARD].map((n) => `${n}px`);
    Object.assign(card.style, { left, top, width, height });
    return withAttributes(card, {
      id: `t${node.id}`,
      role: "treeitem",
      "data-id": node.id,
      "aria-level": node.level,
      "aria-selected": node === this.selected,
      "aria-expanded": children.length ? !folded : undefined,
    });
  }

  /** One path for each kind of line, with the winning one on top. */
  edges(top, bottom, right) {
    const paths = { plain: "", supports: "", refutes: "", "on-path": "" };
    const crosses = (a, b) => Math.min(a.y, b.y) < bottom && Math.max(a.y, b.y) > top;
    for (const node of this.rows) {
      const { parent, x } = node;
      const middle = node.y + CARD / 2;
      if (parent && crosses(node, parent)) {
        const end = x > parent.x ? `V${middle - 8}q0 8 8 8H${x}` : `V${node.y}`;
        const kind = node.chosen ? "on-path" : (node.stance ?? "plain");
        paths[kind] += `M${parent.x + INDENT / 2} ${parent.y + CARD}${end}`;
      }
      for (const [relation, id] of node.links ?? []) {
        const target = this.nodes.get(id);
        if (target?.shown && target !== parent && crosses(node, target)) {
          const arrow = `M${right + 6} ${target.y + CARD / 2 - 4}l-6 4l6 4`;
          const line = `M${right} ${middle}h${GUTTER / 2}V${target.y + CARD / 2}H${right}`;
          paths[relation in paths ? relation : "plain"] += line + arrow;
        }
      }
    }
    return Object.entries(paths).map(([kind, d]) => shape("path", { class: kind, d }));
  }
}

function badge(state) {
  return state === "open" ? "" : make(`span.badge.${state}`, state);
}
