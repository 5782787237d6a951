"""What this machine is, and whether it can do what a run asks for."""

import importlib.util
import json
import platform
import re
import subprocess
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

import psutil

from cdrl_harness.errors import UserError
from cdrl_harness.layout import PACKAGE
from cdrl_harness.spec import Recipe

_PACKAGES = "cdrl", "torch", "numpy", "gymnasium", "pybullet", "pybullet_envs_gymnasium"


def cpu_description() -> str:
    info = Path("/proc/cpuinfo")
    return info.read_text().partition("\n\n")[0] if info.exists() else ""


def cpu_name() -> str:
    facts = dict(re.findall(r"^(.+?)\s*: (.*)$", cpu_description(), re.MULTILINE))
    if "model name" not in facts:
        return platform.processor() or platform.machine()
    # Virtual machines give several generations of a processor the same name.
    return f"{facts['model name']} (family {facts.get('cpu family')}, model {facts.get('model')})"


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: metadata.version(name) for name in _PACKAGES}


def commit() -> str | None:
    """The commit that this code was installed from, where that can be known."""
    origin = json.loads(metadata.distribution("cdrl").read_text("direct_url.json") or "{}")
    if "vcs_info" in origin:
        return origin["vcs_info"]["commit_id"]
    checkout = PACKAGE.parents[1]
    if not (checkout / ".git").exists():
        return None
    command = ["git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
    try:
        return subprocess.run(command, cwd=checkout, capture_output=True, text=True).stdout.strip() or None
    except FileNotFoundError:
        return None


def check_can_run(recipes: Iterable[Recipe]) -> None:
    memory = psutil.virtual_memory().total
    for recipe in recipes:
        settings = recipe.settings
        if recipe.memory_bytes > memory:
            sizes = "replay_size", "rollout_length", "num_envs", "batch_size", "hidden1", "hidden2"
            named = ", ".join(f"{key}={settings[key]}" for key in sizes if key in recipe.changes)
            raise UserError(
                f"{recipe.method} on {recipe.env} ({named or 'default sizes'}) needs about "
                f"{recipe.memory_bytes / 1e9:,.1f} GB of memory, and this machine has {memory / 1e9:,.1f}"
            )
        if settings["tensorboard"] and not importlib.util.find_spec("tensorboard"):
            raise UserError("tensorboard=true needs TensorBoard: pip install tensorboard")


def has_bfloat16() -> bool:
    import torch

    return any(torch.cpu.get_capabilities().get(feature) for feature in ("avx512_bf16", "amx_bf16", "bf16"))


def check_has_device(recipes: Iterable[Recipe]) -> None:
    wanted = {(recipe.settings["device"], recipe.settings["precision"]) for recipe in recipes}
    if ("cpu", "bfloat16") in wanted and not has_bfloat16():
        raise UserError("precision=bfloat16, but this processor lacks that format: float32 is ten times faster on it")
    if any(device == "cuda" for device, _ in wanted):
        import torch

        if not torch.cuda.is_available():
            raise UserError("device=cuda, but PyTorch finds no CUDA GPU on this machine")
