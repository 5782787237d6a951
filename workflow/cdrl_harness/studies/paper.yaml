# Wang and Hu (2023), Tables 2-3 and Figures 6-9: 62 cells a seed.
title: The paper's protocol
steps: 2_000_000
seeds: 5
envs: [Ant, HalfCheetah, InvDoublePen, InvPenSwingup, Hopper, Walker2D]

methods:
  - {method: instance-actor, envs: &four [Ant, HalfCheetah, InvDoublePen, InvPenSwingup]}
  - {method: parallel-actor, envs: *four}
  - {method: instance-critic, envs: *four}
  - parallel-critic
  - {method: combined, envs: *four}
  - a2c
  - ppo
  - sac
  - ddpg
  - d4pg
  - td3
  - name: parallel-critic-hidden100
    label: Parallel-critic, 100 units
    method: parallel-critic
    envs: HalfCheetah
    settings: {hidden2: 100}
  - name: parallel-critic-embedding40
    label: Parallel-critic, embedding 40
    method: parallel-critic
    envs: HalfCheetah
    settings: {embedding_size: 40}
  - name: parallel-critic-keys6
    label: Parallel-critic, 6 keys
    method: parallel-critic
    envs: HalfCheetah
    settings: {num_keys: 6}
  - name: parallel-critic-keys8
    label: Parallel-critic, 8 keys
    method: parallel-critic
    envs: HalfCheetah
    settings: {num_keys: 8}

tables:
  table2: &five
    title: The five contrastive methods
    methods: [instance-actor, parallel-actor, instance-critic, parallel-critic, combined]
    envs: *four
    reference: combined
  table3: &baselines
    title: Parallel-critic and the six baselines
    methods: [a2c, ppo, sac, parallel-critic, ddpg, d4pg, td3]
    reference: parallel-critic

figures:
  figure6: *five
  figure7: *baselines
  figure8:
    title: Parallel-critic by last hidden layer and embedding
    methods: [parallel-critic, parallel-critic-hidden100, parallel-critic-embedding40]
    envs: HalfCheetah
    labels:
      parallel-critic: 300 units, embedding 20
      parallel-critic-hidden100: 100 units, embedding 20
      parallel-critic-embedding40: 300 units, embedding 40
  figure9:
    title: Parallel-critic by number of keys
    methods: [parallel-critic, parallel-critic-keys6, parallel-critic-keys8]
    envs: HalfCheetah
    labels: {parallel-critic: 4 keys, parallel-critic-keys6: 6 keys, parallel-critic-keys8: 8 keys}
