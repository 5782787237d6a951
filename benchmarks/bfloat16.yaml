# cdrl run benchmarks/bfloat16.yaml
title: TD3 in bfloat16 and in float32
steps: 30_000
seeds: 3
envs: InvPenSwingup
methods:
  - {method: td3, label: float32}
  - {method: td3, name: td3-bfloat16, label: bfloat16, settings: {precision: bfloat16}}
settings: {eval_every: 2500}
figures:
  curves: {title: TD3 in bfloat16 and in float32}
claims: {}
