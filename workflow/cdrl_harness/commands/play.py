"""`cdrl play`: film one episode of a trained policy, with no screen."""

import itertools
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import imageio.v2 as imageio
import numpy as np

from cdrl_harness import runs
from cdrl_harness.errors import UserError
from cdrl_harness.training.bullet import MJCFBaseBulletEnv, pybullet
from cdrl_harness.training.environments import Environment, bounded
from cdrl_harness.training.policy import load_policy

WIDTH, HEIGHT = 480, 320
FRAMES_A_SECOND = 20


def _bullet_frame(task: Any) -> np.ndarray:
    x, y, _ = getattr(task.robot, "body_real_xyz", (0, 0, 0))  # a pendulum stays where it is
    view = pybullet.computeViewMatrixFromYawPitchRoll((x, y, 0.7), 3.0, 0, -12, 0, 2)
    projection = pybullet.computeProjectionMatrixFOV(50, WIDTH / HEIGHT, 0.1, 100)
    pixels = task._p.getCameraImage(WIDTH, HEIGHT, view, projection, flags=pybullet.ER_NO_SEGMENTATION_MASK)[2]
    return np.asarray(pixels, dtype=np.uint8).reshape(HEIGHT, WIDTH, 4)[..., :3]


def _frame(environment: Environment) -> np.ndarray:
    task = environment.env.unwrapped
    if isinstance(task, MJCFBaseBulletEnv):
        return _bullet_frame(task)
    try:
        frame = environment.env.render()
    except Exception as error:
        raise UserError(f"the environment cannot draw itself: {type(error).__name__}: {error}") from None
    if not isinstance(frame, np.ndarray):
        raise UserError("the environment cannot draw itself: its render() gives no 'rgb_array' image")
    return frame[: len(frame) // 2 * 2, : frame.shape[1] // 2 * 2]  # MP4 needs even sides


def film(run: Path, out: Path | None, seed: int, steps: int, folders: Sequence[Path]) -> str:
    policy = load_policy(run, folders)
    run = run.parent if run.name == runs.POLICY else run
    record, out = runs.read_record(run), out or run / "play.mp4"
    assert record
    if out.suffix.lower() not in (".mp4", ".gif"):
        raise UserError(f"{out} must end in .mp4 or .gif")
    if not out.parent.is_dir():
        raise UserError(f"there is no folder {out.parent}")
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    if sys.platform == "linux" and "DISPLAY" not in os.environ:
        os.environ.setdefault("MUJOCO_GL", "egl")
    limit = record.settings["max_episode_steps"]
    try:
        environment = Environment(record.env, max_episode_steps=limit, folders=folders, render_mode="rgb_array")
    except TypeError:
        raise UserError(f"{record.env} cannot draw itself: it takes no render_mode") from None

    rate = environment.env.metadata.get("render_fps", FRAMES_A_SECOND)
    stride = max(1, round(rate / FRAMES_A_SECOND))
    rewards: list[float] = []

    def frames() -> Iterator[np.ndarray]:
        observation = environment.reset(seed)
        for step in range(steps):
            if step % stride == 0:
                yield _frame(environment)
            action = bounded(policy.agent.act(observation[None]))[0]
            observation, reward, terminated, truncated = environment.step(action)
            rewards.append(reward)
            if terminated or truncated:
                return

    gif = out.suffix.lower() == ".gif"
    options: Any = (
        {"duration": 1000 * stride / rate, "loop": 0} if gif else {"fps": rate / stride, "macro_block_size": 2}
    )
    with closing(environment):
        images = frames()
        first = next(images)  # before the file is opened: it may turn out that nothing can be drawn
        with imageio.get_writer(out, **options) as writer:
            for image in itertools.chain([first], images):
                writer.append_data(image)
    return f"Wrote {out}: {len(rewards):,} steps, return {sum(rewards):,.1f}."
