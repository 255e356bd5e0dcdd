rules:
  - {input: ONE CALL, replies: [{text: Done., usage: {prompt: 12000, cached: 1000, completion: 32}}]}
  - input: TWO CALLS
    replies:
      - {tools: [{glob: "*.txt"}], usage: {prompt: 9500, cached: 500, completion: 40}}
      - {text: Done., usage: {prompt: 12000, cached: 1000, completion: 32}}
  - {input: NO CALL, replies: [{error: 400}]}
  - {input: NO USAGE, replies: [{text: Done., noUsage: true}]}
