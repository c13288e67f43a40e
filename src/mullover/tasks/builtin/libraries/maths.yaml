name: maths
signs: [how many, how much, calculat, comput, total, sum, percent, equation, average, 계산, 얼마, 몇, 합]

example: |
  Six bags hold 7 pears each, and a third of the pears are eaten. How many remain?
  We must find the pears that remain.
  To find the pears in all, calculate 6 * 7 = 42.
  To find the pears eaten, calculate 42 / 3 = 14.
  To find the pears that remain, calculate 42 - 14 = 28.
  The answer is 28.

order:
  start: [identify]
  identify: [define, apply, calculate]
  define: [apply, calculate]
  apply: [calculate]
  calculate: [apply, calculate, verify]

templates:
  - {name: givens, stage: identify, text: "We are given {facts}, and must find {goal}."}
  - {name: goal, stage: identify, text: "We must find {goal}."}
  - {name: conditions, stage: identify, text: "We must find {goal}, subject to {conditions}."}
  - {name: unknown, stage: define, text: "The unknown is {quantity}."}
  - {name: relation, stage: define, text: "The quantities are related like this: {relation}."}
  - {name: rule, stage: apply, text: "Use {rule} on {quantities}."}
  - {name: rearrange, stage: apply, text: "Rearranging {equation} gives {rearranged}."}
  - {name: compute, stage: calculate, text: "To find {quantity}, calculate {expression} = {result}."}
  - {name: work, stage: calculate, text: "Calculate {expression} = {result}."}
  - {name: convert, stage: calculate, text: "Converted to {unit}, that is {expression} = {result}."}
  - {name: conclude, stage: verify, text: "The question asks for {goal}, so the answer is {answer}."}
  - {name: answer, stage: verify, text: "The answer is {answer}."}
  - {name: substitute, stage: verify, text: "It fits the givens, as {check}. The answer is {answer}."}
