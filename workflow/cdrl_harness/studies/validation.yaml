# Are the baselines right? TD3 and SAC as in `tuned`, at the budget of Stable-Baselines3's published scores.
title: The baselines against published scores
steps: 2_000_000
seeds: 1
envs: HalfCheetah
methods:
  - method: td3
    label: TD3, tuned
    steps: 1_000_000
    settings: {discount: 0.98, batch_size: 256, actor_lr: 7e-4, critic_lr: 7e-4, replay_size: 200_000}
  - method: sac
    label: SAC, tuned
    steps: 1_000_000
    settings:
      discount: 0.98
      batch_size: 256
      actor_lr: 7.3e-4
      critic_lr: 7.3e-4
      tau: 0.02
      replay_size: 300_000
      learn_temperature: true
  - a2c
  - ppo
