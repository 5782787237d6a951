"""`cdrl clean`: find the working runs that no study uses, and delete them only when told to."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

from cdrl_harness import layout, runs
from cdrl_harness.errors import UserError
from cdrl_harness.planning import load_study
from cdrl_harness.study_files import built_in_studies
from cdrl_harness.wording import counted, size
from cdrl_harness.yaml_files import read_yaml


def _looks_like_a_study(path: Path) -> bool:
    try:
        content = read_yaml(path)
    except UserError:
        return True  # it may be a study with a slip in it: loading it will say so
    return isinstance(content, dict) and any(str(key).lower() in ("methods", "extends") for key in content)


def used_folders(named: list[str]) -> tuple[set[Path], list[str]]:
    """The runs of each study as its file now stands, and as it was last launched."""
    launches = [json.loads(path.read_bytes()) for path in layout.LAUNCHES.glob("*.json")]
    launches = [
        launch for launch in launches if launch["source"] in built_in_studies() or Path(launch["source"]).exists()
    ]
    used = {layout.WORKING_RUNS / folder for launch in launches for folder in launch["runs"]}
    here = [str(path) for path in Path().glob("*.y*ml") if _looks_like_a_study(path)]
    sources = sorted({*named, *here, *(launch["source"] for launch in launches)})
    for source in {*sources, *built_in_studies()}:
        try:
            study = load_study(source)
        except UserError as error:
            raise UserError(f"cannot tell which runs are in use, so nothing was deleted: {error}") from None
        used |= {layout.WORKING_RUNS / spec.relative_folder for _, spec in study.specs()}
    return used, sources


def _bytes(folder: Path, pattern: str = "*") -> int:
    return sum(path.stat().st_size for path in folder.rglob(pattern) if path.is_file())


def clean(named: list[str], delete: bool) -> None:
    used, sources = used_folders(named)
    stored = [
        *layout.WORKING_RUNS.glob(f"*/*/seed*/{runs.RECORD}"),
        *layout.SUPERSEDED_RUNS.glob(f"*/{runs.RECORD}"),
    ]
    unused = sorted({path.parent for path in stored} - used)
    unused = [folder for folder in unused if not runs.is_live(folder)]
    own = [source for source in sources if source not in built_in_studies()]
    print(f"Keeping the runs of: {', '.join([*own, 'the built-in studies'])}.")
    total = 0
    for folder in unused:
        total += (taken := _bytes(folder))
        print(f"{size(taken):>10}  ({size(_bytes(folder, 'checkpoint*'))} in checkpoints)  {folder}")
        if delete:
            with runs.locked(folder):
                shutil.rmtree(folder)
            with suppress(OSError):  # not empty
                folder.parent.rmdir()
                folder.parent.parent.rmdir()
    if not unused:
        print("No run is unused.")
    elif delete:
        print(f"Deleted {counted(len(unused), 'run')}, {size(total)}.")
    else:
        print(f"{counted(len(unused), 'run')}, {size(total)}, that no study uses. Nothing was deleted: add --delete.")
