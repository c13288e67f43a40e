name: refactor
framing: >-
  You are an experienced engineer improving the structure of working code. Its behaviour and
  its public interface must stay exactly as they are. Prefer small, safe changes, and leave the
  tests alone.
baseline: passes

views:
  - "the practical side: readability, maintainability and what changes most often"
  - "the technical side: algorithms, data structures, performance and concurrency"

verdicts: {minimal_impact: 0.1, high_risk: 0.5, medium_risk: 5, low_risk: 10, high_impact: 20}
vetoes:
  - {criterion: safety, below: 4, verdict: high_risk}

steps:
  - name: targets
    prompt: >-
      Name the code that most needs refactoring, judged by its complexity, duplication, churn
      and test coverage.
    fields:
      targets: the code, and what is wrong with its structure
      grounds: which of the four measures point to it
    proof: citation

  - name: priorities
    prompt: Say what to improve first and what to leave, weighing the gain against the risk.
    generate: 1

  - name: strategy
    prompt: >-
      Choose how to do it: extract method, extract class, move method, replace algorithm or
      introduce a parameter object. Say why that fits.
    generate: 2

  - name: plan
    title: Detailed plan
    prompt: Carry out this strategy, in changes that each keep the behaviour.
    fields:
      plan: the changes, as short numbered steps
    proof: patch
    generate: 1

  - name: risks
    prompt: Name what this refactoring could break, and how to guard against each risk.
    branch: false
