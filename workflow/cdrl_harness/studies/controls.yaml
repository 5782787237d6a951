# Controls that the paper lacks. DDPG is every contrastive method at beta 0.
title: Does the contrast do anything?
steps: 2_000_000
seeds: 5
envs: [HalfCheetah, InvPenSwingup]
methods:
  - ddpg
  - {method: ddpg, name: ddpg-batch512, label: "DDPG, batch 512", settings: {batch_size: 512}}
  - parallel-actor
  - {method: parallel-actor, name: parallel-actor-l1, label: "Parallel-actor, l1", settings: {embedding: l1}}
  - method: parallel-actor
    name: parallel-actor-standardised
    label: Parallel-actor, standardised
    settings: {embedding: standardised}
  - method: parallel-actor
    name: parallel-actor-random
    label: Parallel-actor, standardised, random ranker
    settings: {embedding: standardised, ranker: random}
  - parallel-critic
  - {method: parallel-critic, name: parallel-critic-l1, label: "Parallel-critic, l1", settings: {embedding: l1}}
  - method: parallel-critic
    name: parallel-critic-standardised
    label: Parallel-critic, standardised
    settings: {embedding: standardised}
  - method: parallel-critic
    name: parallel-critic-random
    label: Parallel-critic, standardised, random ranker
    settings: {embedding: standardised, ranker: random}
tables:
  scores: {title: All controls, reference: ddpg}
figures:
  batch: {title: DDPG by batch size, methods: [ddpg, ddpg-batch512]}
  actor:
    title: Parallel-actor by embedding and ranker
    methods: [ddpg, parallel-actor, parallel-actor-l1, parallel-actor-standardised, parallel-actor-random]
  critic:
    title: Parallel-critic by embedding and ranker
    methods: [ddpg, parallel-critic, parallel-critic-l1, parallel-critic-standardised, parallel-critic-random]
