name: language
signs: [sentence, passage, text, entit, relation, pronoun, refer, mean, who, mention, 문장, 지문, 관계, 누구]

example: |
  The vase fell on the tray and it cracked, being glass. What cracked?
  The vase is a glass object.
  The fall leads to the crack.
  From the mention of glass, the answer is the vase.

order:
  start: [entity]
  entity: [entity, relation]
  relation: [entity, relation, meaning, conclusion]
  meaning: [relation, conclusion]

templates:
  - {name: entity, stage: entity, text: "{entity} is {kind}."}
  - {name: attribute, stage: entity, text: "{entity} is described as {attribute}."}
  - {name: reference, stage: entity, text: "\"{mention}\" refers to {entity}."}
  - {name: relation, stage: relation, text: "{subject} {relation} {object}."}
  - {name: sequence, stage: relation, text: "{event} comes before {later_event}."}
  - {name: cause, stage: relation, text: "{cause} leads to {effect}."}
  - {name: sense, stage: meaning, text: "Here \"{phrase}\" means {meaning}."}
  - {name: implication, stage: meaning, text: "The text implies that {implication}."}
  - {name: conclude, stage: conclusion, text: "From {grounds}, the answer is {answer}."}
