rules:
  - {first: Review A, replies: [{gate: a, text: REVIEW_A}]}
  - {first: Review B, replies: [{gate: b, text: REVIEW_B}]}
  - {first: Be the child, input: task-notification, replies: [FINAL]}
  - {first: Be the child, input: REVIEW_, replies: [STILL_BACKGROUND]}
  - first: Be the child
    replies:
      - tools:
          - {shell: 'curl -s "$ANTHROPIC_BASE_URL/stub/gates/shell/pass"', background: true}
          - {drover: delegate_task, args: {task: Review A}}
          - {drover: delegate_task, args: {task: Review B}}
      - INTERIM
  - {input: Delegated task, replies: [Heard.]}
  - {replies: [{tools: [{drover: delegate_task, args: {task: Be the child}}]}, Sent.]}
