name: reasoning
signs: [why, therefore, follow, true, false, logic, deduc, puzzle, 왜, 논리, 추론]

example: |
  All ferns need shade. This plant thrives in full sun. Is it a fern?
  The question is whether the plant is a fern.
  We are told that all ferns need shade.
  Since the plant needs no shade, it follows that it is not a fern.
  Because it thrives in full sun, the answer is no.

order:
  start: [question]
  question: [fact]
  fact: [fact, rule, inference]
  rule: [inference]
  inference: [fact, rule, inference, conclusion]

templates:
  - {name: question, stage: question, text: "The question is {question}."}
  - {name: options, stage: question, text: "We must decide between {options}."}
  - {name: given, stage: fact, text: "We are told that {fact}."}
  - {name: known, stage: fact, text: "It is well known that {fact}."}
  - {name: rule, stage: rule, text: "Whenever {condition}, {consequence}."}
  - {name: deduce, stage: inference, text: "Since {premises}, it follows that {inference}."}
  - {name: eliminate, stage: inference, text: "{option} is ruled out, because {reason}."}
  - {name: suppose, stage: inference, text: "If {supposition}, then {consequence}."}
  - {name: conclude, stage: conclusion, text: "Because {grounds}, the answer is {answer}."}
