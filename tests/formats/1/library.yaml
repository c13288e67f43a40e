format: 1
name: sample
signs: [sampl]
example: That makes 1 + 1 = 2.
order: {start: [sum], sum: [end]}
templates:
  - {name: sum, stage: sum, text: "That makes {expression} = {result}."}
  - {name: end, stage: end, text: "It is {answer}."}
