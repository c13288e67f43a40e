name: debug
framing: >-
  You are an experienced engineer tracking down a bug. Reason from the evidence, say so when
  you are unsure, and prefer the smallest change that removes the cause. Never change a test
  to make it pass.

views:
  - "the practical side: environment, configuration, input and how the code is called"
  - "the technical side: logic, algorithms, state, memory and concurrency"

verdicts: {impossible: 0.001, unlikely: 0.5, possible: 1, likely: 5, certain: 20}

steps:
  - name: cause
    title: Root cause
    prompt: Name a root cause that would explain this failure. Be specific about the mechanism.
    fields:
      cause: what goes wrong, in one or two sentences
      grounds: what in the evidence points to it
      confirmation: how to confirm it
    proof: citation
    mix: "4:1"

  - name: verification
    prompt: Design one quick experiment that tells whether this cause is the real one.
    fields:
      where: where to look
      experiment: what to run
      expected: what it will show if the cause is real
    proof: probe
    mix: "1:4"
    generate: 1

  - name: solution
    prompt: Give the smallest change that removes the cause.
    fields:
      change: the change, in one or two sentences
      risk: what else it could affect
      testing: how to test it
    proof: patch
    generate: 1

  - name: plan
    title: Implementation plan
    prompt: >-
      List what is left to do to put this solution in place safely, as at most four short
      numbered steps.
    branch: false
