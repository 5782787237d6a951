# cdrl run study.yaml     trains what is missing, then writes results/study/report.html
# cdrl plan study.yaml    says what that will cost
title: My agent against TD3

steps: 8000 # raise it later, and the runs continue from where they are
seeds: 3 # a count from 0; a list names them: [7, 8]
envs: [Pendulum-v1] # or Hopper, or your own: my_module:MyEnv-v0

methods:
  - method: my_agent:MyAgent # a module beside this file, and a class in it
    name: mine # what tables and claims call it
    label: My agent # what readers see
    settings:
      noise: 0.1 # a list sweeps: [0.1, 0.3]
  - method: td3
    settings: {hidden1: 64, hidden2: 64}

# For every method that has them. `cdrl list td3` shows what there is.
settings:
  warmup: 500
  eval_every: 1000
  eval_episodes: 5
  compile: false # compiling repays longer runs

# State what you expect before you look. The report gives each claim a verdict.
claims:
  faster:
    text: My agent learns faster than TD3.
    comparisons:
      - {methods: mine, than: td3, metric: mean, effect: 100} # the gain that would matter to you
