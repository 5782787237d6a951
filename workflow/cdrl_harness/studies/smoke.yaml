# Every cell of the paper, updated for a moment. It tests the machinery and says nothing about the methods.
title: Smoke test
extends: paper
steps: 240
seeds: 1
settings:
  compile: false
  warmup: 160
  batch_size: 16
  rollout_length: 5
  eval_every: 80
  eval_episodes: 2
  max_episode_steps: 50
  log_every: 20
