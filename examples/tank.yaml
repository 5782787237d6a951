# cdrl run examples/tank.yaml
title: Advantage-weighted regression against TD3
steps: 4000
seeds: 3
envs: [tank:Tank-v0]

methods:
  - method: awr:AWR
    name: awr
    settings: {temperature: [0.05, 0.5]}
  - method: td3
    settings: {hidden1: 64, hidden2: 64}

settings: {discount: 0.9, warmup: 300, eval_every: 400, compile: false}

tables:
  scores: {title: AWR and TD3 on the tank, reference: td3}
figures:
  curves: {title: AWR and TD3 on the tank}
  temperature: {title: AWR by temperature, methods: awr}

claims:
  faster:
    text: At a temperature of 0.05, AWR learns faster than TD3.
    comparisons: {methods: awr temperature=0.05, than: td3, metric: mean, effect: 2}
