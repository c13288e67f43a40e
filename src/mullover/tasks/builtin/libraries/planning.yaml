name: planning
signs: [plan, schedul, trip, itinerar, organi, deadline, steps to, prepare, 계획, 일정, 여행, 준비]

example: |
  Get a cake for Saturday with 20 euros.
  We have 20 euros, and are limited by a deadline on Saturday.
  The goal is a cake on Saturday.
  Next, buy ingredients for 12 euros, in order to bake on Friday.
  That leaves the money at 20 - 12 = 8.
  That meets the goal. The plan: buy the ingredients, and bake on Friday

order:
  start: [state]
  state: [state, goal]
  goal: [goal, action]
  action: [preconditions, effects]
  preconditions: [effects]
  effects: [action, end]

templates:
  - {name: situation, stage: state, text: "At the start, {situation}."}
  - {name: resources, stage: state, text: "We have {resources}, and are limited by {limits}."}
  - {name: goal, stage: goal, text: "The goal is {goal}."}
  - {name: milestone, stage: goal, text: "To reach {goal}, first achieve {milestone}."}
  - {name: act, stage: action, text: "Next, {action}, in order to {purpose}."}
  - {name: choose, stage: action, text: "Choose {option} over {alternative}, because {reason}."}
  - {name: needs, stage: preconditions, text: "That needs {precondition}, which holds as {reason}."}
  - {name: outcome, stage: effects, text: "After that, {effect}."}
  - {name: cost, stage: effects, text: "That leaves {resource} at {expression} = {result}."}
  - {name: plan, stage: end, text: "That meets the goal. The plan: {answer}"}
