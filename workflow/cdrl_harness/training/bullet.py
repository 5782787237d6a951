"""PyBullet without its banners, and never attached to someone else's physics server."""

import functools
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def _muted_stderr() -> Iterator[None]:
    sys.stderr.flush()
    original, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)
        os.close(nowhere)


with _muted_stderr():  # C code prints a banner on import
    import pybullet
    from pybullet_envs_gymnasium.env_bases import MJCFBaseBulletEnv


class DirectClient:
    """The pybullet module, bound to a private simulation in this process."""

    def __init__(self) -> None:
        self.client_id = pybullet.connect(pybullet.DIRECT)

    def __getattr__(self, name: str) -> Any:
        value = getattr(pybullet, name)
        if callable(value):
            value = functools.partial(value, physicsClientId=self.client_id)
        setattr(self, name, value)
        return value


def connect(env: Any) -> None:
    """Do what a Bullet task's first reset would, but for its search for a shared-memory server."""
    if isinstance(env, MJCFBaseBulletEnv):
        task: Any = env
        task._p = DirectClient()
        task._p.resetSimulation()
        task._p.setPhysicsEngineParameter(deterministicOverlappingPairs=1)
        task.physicsClientId, task.ownsPhysicsClient = task._p.client_id, True
        task.reset(seed=0)  # a walker's first episode differs from all its later ones


def forget_contacts(env: Any) -> None:
    """The stock reset keeps Bullet's pairs of nearby links, and about once in a thousand episodes they change
    the next one. A rule on a link and itself does nothing, but setting it drops that link's pairs."""
    if isinstance(env, MJCFBaseBulletEnv):
        client: Any = env._p
        for body in map(client.getBodyUniqueId, range(client.getNumBodies())):
            for link in range(-1, client.getNumJoints(body)):
                client.setCollisionFilterPair(body, body, link, link, False)
