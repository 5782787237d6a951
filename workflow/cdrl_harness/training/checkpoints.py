"""Writing checkpoints atomically, and finding the newest that is whole."""

import io
import logging
import zipfile
from pathlib import Path
from typing import Any

import torch

from cdrl_harness import files, runs
from cdrl_harness.errors import UserError

log = logging.getLogger(__name__)


def save_file(path: Path, content: dict[str, Any], keep_as: Path | None = None) -> None:
    # Through memory, because torch's writer turns a full disk into an obscure RuntimeError.
    buffer = io.BytesIO()
    torch.save({"format": runs.FORMAT, **content}, buffer)
    with files.replacing(path, keep_as=keep_as) as file:
        file.write(buffer.getbuffer())


class Damaged(UserError):
    pass


def load_file(path: Path, device: str = "cpu") -> dict[str, Any]:
    with path.open("rb") as file:
        try:
            # torch.load reads past flipped bits; the archive's checksums do not.
            if zipfile.ZipFile(file).testzip() is not None:
                raise zipfile.BadZipFile
            file.seek(0)
            content = torch.load(file, weights_only=True, map_location="cpu")
            version = content["format"]
        except MemoryError:
            raise
        except Exception:
            raise Damaged(f"{path} is damaged") from None
    runs.check_format(version, path)
    if device == "cuda":  # read again, so that a full or failing GPU is never taken for a damaged file
        return torch.load(path, weights_only=True, map_location=_back_to_a_gpu)
    return content


def _back_to_a_gpu(storage: Any, saved_on: str) -> Any:
    return storage if saved_on == "cpu" else storage.cuda()


def save(folder: Path, identity: str, state: dict[str, Any]) -> None:
    content = {"identity": identity, "state": state}
    save_file(folder / runs.CHECKPOINT, content, keep_as=folder / runs.PREVIOUS_CHECKPOINT)


def load_newest(folder: Path, identity: str, device: str) -> dict[str, Any] | None:
    for path in folder / runs.CHECKPOINT, folder / runs.PREVIOUS_CHECKPOINT:
        if not path.exists():
            continue
        try:
            content = load_file(path, device)
        except Damaged as error:
            log.warning("%s; going back to the last good state.", error)
            path.replace(path.with_suffix(".damaged"))  # so that it never displaces a good one
            continue
        if content["identity"] != identity:
            raise UserError(f"{path} belongs to another run")
        return content["state"]
    return None
