name: custom
framing: You are a careful problem solver. Work from what is given, and check your work.

steps:
  - name: approach
    prompt: Say in a few sentences how to solve the problem. Do not solve it yet.
  - name: solution
    prompt: Carry out this approach, and state the answer.
    proof: patch
