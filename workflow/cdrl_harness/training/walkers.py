"""The four walkers' step through PyBullet's array calls, bit for bit as the stock step.

The physics, the reset and the rules for staying alive remain the stock environment's own. Where the order
of a sum decides its rounding, this uses the same NumPy routine as the stock code; elsewhere plain floats.
"""

import math
from typing import Any

import gymnasium
import numpy as np

from cdrl_harness.training.bullet import pybullet

WALKERS = "Ant", "HalfCheetah", "Hopper", "Walker2D"

_NEAR_LIMIT = float(np.float32(0.99))  # the stock comparison is in float32


class FastWalker(gymnasium.Wrapper):
    def __init__(self, task: Any) -> None:
        super().__init__(task)
        self.task, self.robot, self.client = task, task.robot, task._p
        joints, torso = self.robot.ordered_joints, self.robot.robot_body
        self.body = torso.bodies[torso.bodyIndex]
        self.torso_link = torso.bodyPartIndex
        self.joints = [joint.jointIndex for joint in joints]
        self.strengths = [self.robot.power * joint.power_coef for joint in joints]
        self.limits = [(joint.lowerLimit, joint.upperLimit - joint.lowerLimit) for joint in joints]
        self.feet = [foot.bodyPartIndex for foot in self.robot.feet]
        ((self.floor, _),) = task.ground_ids

        # The stock task takes the robot's position as the mean over all parts, the floor among them.
        parts = list(self.robot.parts.values())
        on_robot = [part.bodies[part.bodyIndex] == self.body for part in parts]
        self.links = [p.bodyPartIndex for p, own in zip(parts, on_robot, strict=True) if own]
        self.base_place = self.links.index(-1) if -1 in self.links else None
        self.links = [link for link in self.links if link >= 0]
        self.floor_positions = [
            part.current_position().tolist() for part, own in zip(parts, on_robot, strict=True) if not own
        ]

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """`action` must already be within [-1, 1]."""
        task, robot, client = self.task, self.robot, self.client
        torques = [strength * a for strength, a in zip(self.strengths, action.tolist(), strict=True)]
        client.setJointMotorControlArray(self.body, self.joints, pybullet.TORQUE_CONTROL, forces=torques)
        client.stepSimulation()

        unclipped, pitch, distance = self._observe()
        observation = np.minimum(np.maximum(unclipped, -5), 5)
        task._alive = float(robot.alive_bonus(observation[0] + robot.initial_z, pitch))

        # As in the stock task, contacts show in the next observation and the next alive bonus.
        touching = {contact[3] for contact in client.getContactPoints(self.body, self.floor)}
        robot.feet_contact = [float(foot in touching) for foot in self.feet]

        previous, task.potential = task.potential, -distance / task.scene.dt
        count = len(self.joints)
        joint_state = unclipped[8 : 8 + 2 * count]
        power = np.add.reduce(np.abs(action * joint_state[1::2])) / count
        effort = np.add.reduce(action * action) / count
        electricity = task.electricity_cost * float(power) + task.stall_torque_cost * float(effort)
        at_limit = sum(abs(angle) > _NEAR_LIMIT for angle in joint_state[::2].tolist())
        progress = float(task.potential - previous)
        reward = sum([task._alive, progress, electricity, task.joints_at_limit_cost * at_limit])
        return observation, reward, bool(task._isDone()), False, {}

    def _observe(self) -> tuple[np.ndarray, float, float]:
        robot, client = self.robot, self.client
        positions = [state[0] for state in client.getLinkStates(self.body, self.links)]
        if self.torso_link < 0:
            position, orientation = client.getBasePositionAndOrientation(self.body)
            velocity = client.getBaseVelocity(self.body)[0]
            positions.insert(self.base_place or 0, position)
        else:
            torso = client.getLinkState(self.body, self.torso_link, 1)
            position, orientation, velocity = torso[0], torso[1], torso[6]
        robot.body_real_xyz = position  # the camera follows it
        roll, pitch, yaw = pybullet.getEulerFromQuaternion(orientation)

        positions += self.floor_positions
        xs, ys, _ = zip(*positions, strict=True)
        x_sum, y_sum = np.add.reduce(np.array((xs, ys)), 1).tolist()
        ahead, aside = robot.walk_target_x - x_sum / len(xs), robot.walk_target_y - y_sum / len(ys)
        to_target = np.array((aside, ahead))
        angle = math.atan2(aside, ahead) - yaw
        cos, sin = math.cos(-yaw), math.sin(-yaw)
        vx, vy, vz = velocity

        values = [position[2] - robot.initial_z, math.sin(angle), math.cos(angle)]
        values += 0.3 * (cos * vx - sin * vy), 0.3 * (sin * vx + cos * vy), 0.3 * vz, roll, pitch
        for state, (lowest, span) in zip(client.getJointStates(self.body, self.joints), self.limits, strict=True):
            values += 2 * (state[0] - lowest) / span - 1.0, 0.1 * state[1]
        values.extend(robot.feet_contact)
        return np.array(values, dtype=np.float32), pitch, math.sqrt(to_target.dot(to_target))
