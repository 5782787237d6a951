# Two habits of Lapan's book, which the paper's baselines come from. Set it beside `paper` to learn how much
# of the paper's margin they explain.
title: Time limits as terminal states, and D4PG's values within ±10
steps: 2_000_000
seeds: 5
envs: [Ant, HalfCheetah, InvDoublePen, InvPenSwingup, Hopper, Walker2D]
methods: [a2c, ppo, sac, parallel-critic, ddpg, d4pg, td3]
settings:
  bootstrap_time_limit: false
  value_min: -10
  value_max: 10
tables:
  table3: &all {title: Parallel-critic and the six baselines with the book's habits, reference: parallel-critic}
figures:
  figure7: *all
