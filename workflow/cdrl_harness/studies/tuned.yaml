# The values are those of RL Baselines3 Zoo for the PyBullet tasks.
title: Parallel-critic against tuned baselines
steps: 1_000_000
seeds: 5
envs: [Ant, HalfCheetah, InvDoublePen, InvPenSwingup, Hopper, Walker2D]
settings: {discount: 0.98, batch_size: 256, random_warmup: true}
methods:
  - method: parallel-critic
    settings: &deterministic
      actor_lr: 7e-4
      critic_lr: 7e-4
      tau: 0.005
      replay_size: 200_000
      noise: gaussian
      noise_scale: 0.1
  - {method: ddpg, settings: *deterministic}
  - {method: td3, settings: *deterministic}
  - method: sac
    settings: {actor_lr: 7.3e-4, critic_lr: 7.3e-4, tau: 0.02, replay_size: 300_000, learn_temperature: true}
claims:
  contrast:
    text: Parallel-critic beats the tuned DDPG that it is built on.
    comparisons: {methods: parallel-critic, than: ddpg, paper: table3}
  baselines:
    text: Parallel-critic beats tuned TD3 and SAC.
    comparisons: {methods: parallel-critic, than: [td3, sac], paper: table3}
