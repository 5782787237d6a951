title: The paper's protocol, cut at 100,000 steps
note: >-
  In the runs that ship with cdrl, many actors lock in their tanh and stop learning, and the verdicts on claims 4 and 5
  rest largely on that. The page docs/findings.md in its repository says how firm each verdict is.
extends: paper
steps: 100_000
seeds: 3
