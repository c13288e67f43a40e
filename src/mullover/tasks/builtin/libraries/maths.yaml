name: maths
signs: [how many, how much, calculat, comput, total, sum, percent, equation, average, 계산, 얼마, 몇, 합]

example: |
  Six bags hold 7 pears each, and 5 pears are eaten. How many remain?
  We are given 6 bags of 7 pears and 5 eaten, and must find the pears that remain.
  Calculate 6 * 7 = 42.
  Calculate 42 - 5 = 37.
  The question asks for the pears that remain, so the answer is 37.

order:
  start: [identify]
  identify: [define, apply, calculate]
  define: [apply, calculate]
  apply: [calculate]
  calculate: [apply, calculate, verify]

templates:
  - {name: givens, stage: identify, text: "We are given {facts}, and must find {goal}."}
  - {name: conditions, stage: identify, text: "We must find {goal}, subject to {conditions}."}
  - {name: unknown, stage: define, text: "The unknown is {quantity}."}
  - {name: relation, stage: define, text: "The quantities are related like this: {relation}."}
  - {name: rule, stage: apply, text: "Use {rule} on {quantities}."}
  - {name: rearrange, stage: apply, text: "Rearranging {equation} gives {rearranged}."}
  - {name: compute, stage: calculate, text: "To find {quantity}, calculate {expression} = {result}."}
  - {name: work, stage: calculate, text: "Calculate {expression} = {result}."}
  - {name: convert, stage: calculate, text: "Converted to {unit}, that is {expression} = {result}."}
  - {name: conclude, stage: verify, text: "The question asks for {goal}, so the answer is {answer}."}
  - {name: substitute, stage: verify, text: "It fits the givens, as {check}. The answer is {answer}."}
