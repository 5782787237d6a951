title: The paper's protocol, cut at 100,000 steps
extends: paper
steps: 100_000
seeds: 3
