name: custom
framing: You are a careful problem solver. Work from what is given, and check your work.
planned: true

steps:
  - name: approach
    prompt: Say in a few sentences how to solve the problem. Do not solve it yet.
  - name: solution
    prompt: >-
      Using the work so far, give the answer to the problem. If it sets a limit, list each
      amount, add them up, and compare the total with the limit.
