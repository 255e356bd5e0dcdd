rules:
  - {name: turn, input: TURN, replies: [Done.]}
