# The paper's ten claims, each with its test fixed beforehand. A study is judged by these unless it states
# claims of its own, in the same form, under `claims:`. docs/statistics.md explains the tests.
1:
  text: Combined is the best of the five contrastive methods, and the fastest to learn.
  comparisons:
    - &combined
      methods: combined
      than: [instance-actor, parallel-actor, instance-critic, parallel-critic]
      envs: &four [Ant, HalfCheetah, InvDoublePen, InvPenSwingup]
      paper: table2
    - {<<: *combined, metric: mean}
2:
  text: Parallel-critic beats parallel-actor.
  comparisons: {methods: parallel-critic, than: parallel-actor, envs: *four, paper: table2}
3:
  text: Each parallel method beats its instance twin.
  comparisons:
    - {methods: parallel-actor, than: instance-actor, envs: *four, paper: table2}
    - {methods: parallel-critic, than: instance-critic, envs: *four, paper: table2}
4:
  text: Parallel-critic beats each of the six baselines on each environment, and learns fastest.
  comparisons:
    - &baselines
      methods: parallel-critic
      than: [a2c, ppo, sac, ddpg, d4pg, td3]
      envs: [Ant, HalfCheetah, InvDoublePen, InvPenSwingup, Hopper, Walker2D]
      paper: table3
    - {<<: *baselines, metric: mean}
5:
  text: Parallel-critic's spread over seeds is no larger than the baselines'.
  comparisons: {<<: *baselines, test: spread, margin: 1.5}
6:
  text: 100 hidden units do worse than 300 (by 8.8%), and an embedding of 40 better than 20 (by 7.6%).
  comparisons:
    - {methods: parallel-critic, than: parallel-critic-hidden100, envs: HalfCheetah, paper: figure8}
    - {methods: parallel-critic-embedding40, than: parallel-critic, envs: HalfCheetah, paper: figure8}
7:
  text: 8 keys beat 6 (by 6.6%) and 4 (by 15.5%).
  comparisons:
    methods: parallel-critic-keys8
    than: [parallel-critic-keys6, parallel-critic]
    envs: HalfCheetah
    paper: figure9
8:
  text: A batch of 512 makes no difference to DDPG.
  comparisons:
    test: equivalent
    methods: ddpg-batch512
    than: ddpg
    envs: [HalfCheetah, InvPenSwingup]
    margin: 0.05
9:
  text: Instance methods cost about what DDPG costs, and parallel ones more.
  comparisons:
    - {test: cost_similar, methods: [instance-actor, instance-critic], than: ddpg, envs: *four, margin: 1.5}
    - {test: cost_greater, methods: [parallel-actor, parallel-critic], than: ddpg, envs: *four, effect: 1.5}
10:
  text: The contrast loss goes to zero.
  comparisons:
    test: contrast_vanishes
    methods: [instance-actor, parallel-actor, instance-critic, parallel-critic, combined]
    envs: *four
    margin: 0.1
