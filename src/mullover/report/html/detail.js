/** The detail pane for one thought. */
function thoughtDetails(node, calls, texts) {
  const facts = {
    Id: node.id,
    Model: node.model,
    Score: node.score,
    Action: node.action,
    "Think completeness": node.completeness,
    Links: node.links?.map(([relation, id]) => linkTo(id, `${relation} ${id}`)),
  };
  const known = Object.entries(facts).filter(([, fact]) => fact);
  const part = (title, items) => (items?.length ? [make("h4", title), ...items] : []);
  const callsThat = (role) =>
    calls
      .filter((call) => call.thoughtRoles.some(([id, did]) => id === node.id && did === role))
      .map((call) => exchange(call, texts));
  return [
    make("h3", node.role, " ", badge(node.state)),
    make("dl", known.flatMap(([name, fact]) => [make("dt", name), make("dd", fact)])),
    make("p.words", node.text),
    ...part("Assessments", node.assessments?.map((line) => make("p.words", line))),
    ...part("Patch", node.diff && [make("pre.diff", node.diff.map(diffLine))]),
    ...part("Evidence", node.evidence?.map((text) => make("pre", text))),
    ...part("Check", node.checks?.map(([summary, log]) => disclosure(summary, make("pre", log)))),
    ...part("Written by", callsThat("wrote")),
    ...part("Judged by", callsThat("judged")),
  ];
}

function exchange(call, texts) {
  const turns = call.prompt.flatMap(([role, text]) => [make("h5", role), make("pre", texts[text])]);
  return make(
    "div.exchange",
    make("p.quiet", `${call.model}: ${call.cost}`),
    turns.length && disclosure("Prompt", turns),
    disclosure("Reply", make("pre", call.reply)),
  );
}

const diffLine = ([kind, line]) => make(`span.${kind}`, line);
const disclosure = (summary, content) => make("details", make("summary", summary), content);
