name: game24
framing: >-
  You are playing the Game of 24: combine four numbers with + - * / to make 24, using each once.
  A move replaces two of the numbers left by their sum, difference, product or quotient.

# A judge's "impossible" scores 0, which prunes.
verdicts: {impossible: 0, likely: 1, sure: 2}
rubric: {}
scoring: blend

prompts:
  propose: |
    Numbers left: {{ state }}
    {{ instruction }}
    {% if count > 1 %}
    Give up to {{ count }} different moves, the most promising first.
    {% endif %}
  value: |
    Numbers left: {{ state }}
    Can these still make 24? Try a few ways before you decide.

steps:
  - &move
    name: first_move
    prompt: Make one move with two of these numbers. Write it like "2 * 8 = 16", and nothing else.
  - {<<: *move, name: second_move}
  - {<<: *move, name: third_move}
