format: 1
name: sample
framing: You use every key of the format.
planned: false
baseline: fails
views: [the near, the far]
verdicts: {bad: 0, good: 2}
rubric: {safety: 1}
scoring: blend
vetoes: [{criterion: safety, below: 4, verdict: bad}]
sizes: [{above: 0.5, generate: 4, evaluate: 2, depth: 1}]
prompts:
  propose: "{{ problem }} {{ path }} {{ state }} {{ step }} {{ instruction }} {{ count }}"
  value: "{{ step }} {{ candidate }} {{ verdicts }} {{ rubric }}"
  vote: "{{ candidates }}"
steps:
  - {name: cause, title: Why, prompt: Name a cause., fields: {cause: it}, proof: citation, mix: "4:1"}
  - {name: end, prompt: End., generate: 1, branch: false}
