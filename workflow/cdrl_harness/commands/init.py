"""`cdrl init`: a study and an agent to start from."""

import shlex
import shutil
from pathlib import Path

from cdrl_harness.errors import UserError

STARTER = Path(__file__).parent / "starter"
FILES = "study.yaml", "my_agent.py"


def write_starter(folder: Path) -> None:
    if taken := [str(folder / name) for name in FILES if (folder / name).exists()]:
        raise UserError(f"{taken[0]} exists already; nothing was written")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in FILES:
            shutil.copyfile(STARTER / name, folder / name)
    except OSError as error:
        raise UserError(f"cannot write to {folder}: {error.strerror}") from None
    print(f"Wrote {' and '.join(FILES)}. Next:")
    print(f"  cd {shlex.quote(str(folder))}\n  cdrl check my_agent:MyAgent\n  cdrl run study.yaml")
