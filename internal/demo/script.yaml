# What the demo's agents say and do. Each claim waits for the tool result that bears it out.
rules:
  - name: the refuted change, after its proof
    first: Simplify is_leap
    input: REFUTED
    replies: ["The proof is right: without that line, 2000 is no leap year. Do not merge this."]
  - name: the refuted change
    first: Simplify is_leap
    replies:
      - tools: [{read: leap.sh}]
      - tools: [{edit: {path: leap.sh, old: "[ $(($1 % 400)) -eq 0 ] && return 0", new: "[ $(($1 % 100)) -eq 0 ] && return 1"}}]
      - Done. It is simpler now, and behaves the same.
  - name: the question
    first: Add a days_in command
    replies:
      - tools: [{read: leap.sh}]
      - tools: [{ask: {question: "What should days_in take?", options: [A year, A year and a month]}}]
      - Noted. The demo's script for this thread ends here.
  - name: the approval
    first: Tag the release
    replies:
      - {text: I will tag this commit., tools: [{shell: git tag v1.0.0}]}
      - The demo's script for this thread ends here.
  - name: the parent that waits
    first: Audit the date handling
    input: Audit the date handling
    replies:
      - tools: [{todos: [{text: Read leap.sh, status: completed}, {text: Have the centuries checked, status: in_progress}, {text: Report, status: pending}]}]
      - tools: [{drover: delegate_task, args: {task: Check every century}}]
      - A second agent is checking the centuries. I will report when it has finished.
  - name: its report
    first: Audit the date handling
    replies: [The check has ended. The demo's script for this thread ends here.]
  - name: its child
    first: Check every century
    replies:
      - chunks: [{delayMs: 2000, text: "Century {{n}}. ", repeat: 200}]

  - name: the review, after its test
    first: Review the fix
    result: "PASS: 4 years"
    replies:
      - {delayMs: 400, text: "The fix is right: centuries are common years unless 400 divides them."}
  - name: the review
    first: Review the fix
    replies:
      - {delayMs: 400, tools: [{read: leap.sh}]}
      - {delayMs: 400, tools: [{shell: sh test.sh}]}

  - name: the answer
    result: The fix is right
    replies:
      - chunks:
          - {delayMs: 150, text: "Fixed: is_leap took 1900 for a leap year, "}
          - {delayMs: 150, text: "because it lacked the rule for centuries. "}
          - {delayMs: 150, text: "The test passes, and the reviewer agrees."}
  - name: ask for a review
    result: "PASS: 4 years"
    replies:
      - delayMs: 300
        text: It passes. I will ask a second agent to review the change.
        tools:
          - drover: delegate_task
            args: {title: Review the fix, task: Review the fix in leap.sh and run its test., mode: wait}
  - name: the fix
    result: "FAIL: 1900"
    replies:
      - {delayMs: 300, tools: [{read: leap.sh}]}
      - delayMs: 300
        text: A year that 100 divides is no leap year, unless 400 does too. That rule is missing.
        tools:
          - edit:
              path: leap.sh
              old: "[ $(($1 % 4)) -eq 0 ]"
              new: "[ $(($1 % 100)) -eq 0 ] && return 1\n\t[ $(($1 % 4)) -eq 0 ]"
      - {delayMs: 300, tools: [{shell: sh test.sh}]}
  - name: the start
    first: fix the failing test
    replies:
      - text: I will run the test first, to see how it fails.
        tools: [{shell: sh test.sh}]
