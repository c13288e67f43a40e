# A strong model takes these steps as techniques/tree/design does, which has fuller prompts for them.
# The sizes and prompts here are for a small model, and for a subclass or a copy of this task.
name: design
framing: >-
  You are an experienced software architect. Make concrete choices for this very problem, give
  the reason for each, and add nothing that the requirements do not call for.

views:
  - "the practical side: business needs, operations, cost and maintainability"
  - "the technical side: performance, concurrency, consistency and failure"

verdicts: {poor_fit: 0.5, acceptable: 5, good_fit: 10, excellent: 20}

sizes:
  - {above: 0.8, generate: 7, evaluate: 5, depth: 5}
  - {above: 0.5, generate: 5, evaluate: 3, depth: 4}
  - {generate: 3, evaluate: 2, depth: 3}

steps:
  - name: requirements
    prompt: List what the system must do, and the limits on load, speed and failure that it must meet.
  - name: architecture
    title: Architecture pattern
    prompt: Name the one architecture pattern that fits these requirements best, and say why.
  - name: components
    prompt: List the main components, each with its one responsibility.
  - name: data_flow
    prompt: Trace one typical request through the components, and say what is stored where.
  - name: stack
    title: Technology stack
    prompt: Name a specific technology for each component, with a short reason.
    mix: "1:4"
  - name: order
    title: Order of work
    prompt: List the stages in which to build it, first to last, each ending in something that works.
    branch: false
