name: code
signs: [function, code, algorithm, program, implement, loop, array, string, python, 함수, 코드, 알고리즘, 구현]

example: |
  Count the negative numbers in a list.
  The input is a list of numbers, and the output must be a count.
  Start count at 0, to hold the negatives seen.
  For each number in the list, add 1 to count if it is below 0.
  Return count.
  On [1 -2] this gives 1. The solution: sum(n < 0 for n in numbers)

order:
  start: [read]
  read: [read, initialise, control]
  initialise: [initialise, control]
  control: [control, return]
  return: [test]

templates:
  - {name: signature, stage: read, text: "The input is {input}, and the output must be {output}."}
  - {name: edge_case, stage: read, text: "When {case}, the code must {behaviour}."}
  - {name: variable, stage: initialise, text: "Start {variable} at {value}, to hold {purpose}."}
  - {name: structure, stage: initialise, text: "Keep {contents} in {structure}."}
  - {name: loop, stage: control, text: "For each {item} in {collection}, {action}."}
  - {name: repeat, stage: control, text: "While {condition}, {action}."}
  - {name: branch, stage: control, text: "If {condition}, {action}; otherwise {alternative}."}
  - {name: return, stage: return, text: "Return {value}."}
  - {name: trace, stage: test, text: "On {example} this gives {outcome}. The solution:\n{answer}"}
