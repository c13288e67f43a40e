name: maths
signs: [how many, how much, calculat, comput, total, sum, percent, equation, average, 계산, 얼마, 몇, 합]

order:
  start: [identify]
  identify: [define, apply, calculate]
  define: [apply, calculate]
  apply: [calculate]
  calculate: [apply, calculate, verify]

templates:
  - {name: givens, stage: identify, text: "We are given {facts}, and must find {goal}."}
  - {name: conditions, stage: identify, text: "We must find {goal}, subject to {conditions}."}
  - {name: unknown, stage: define, text: "Let {symbol} stand for {quantity}."}
  - {name: relation, stage: define, text: "{quantity} depends on the others like this: {relation}."}
  - {name: rule, stage: apply, text: "Use {rule} on {quantities}."}
  - {name: rearrange, stage: apply, text: "Rearranging {equation} gives {rearranged}."}
  - {name: compute, stage: calculate, text: "{quantity}: {expression} = {result}."}
  - {name: convert, stage: calculate, text: "{quantity} in {unit}: {expression} = {result}."}
  - {name: conclude, stage: verify, text: "The question asks for {goal}, so the answer is {answer}."}
  - {name: substitute, stage: verify, text: "It fits the givens, as {check}. The answer is {answer}."}
