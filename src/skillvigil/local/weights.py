"""Finds a model's GGUF file: on disk, in the cache, or by way of the hub."""

import hashlib
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from skillvigil.errors import UsageError

_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::(.+))?")
_PREFERRED = ("q4_k_m", "q4_0", "q5_k_m", "q8_0")
_TOKENIZER = ("tokenizer.json", "tokenizer_config.json", "chat_template.jinja")


def cache_folder() -> Path:
    if chosen := os.environ.get("SKILLVIGIL_MODEL_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "skillvigil" / "models"


def find(source: str) -> Path:
    path = Path(source).expanduser().absolute()
    if path.is_file():
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise UsageError(f"{source} is not a GGUF file. For safetensors, name the model's folder.")
        return path
    if path.is_dir():
        files = sorted(
            (f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in path.iterdir() if f.is_file()
        )
        with _entry(path.name, f"{path} {files}") as (entry, draft):
            if draft:
                _convert(path, source, draft)
        return entry
    named = _HUB_NAME.fullmatch(source)
    if not named or (source.endswith(".gguf") and not named[2]):
        raise UsageError(f"the model {source} is neither a file, a folder nor a hub name like OWNER/MODEL")
    with _entry(source, source) as (entry, draft):
        if draft:
            _download(named[1], named[2], draft)
    return entry


@contextmanager
def _entry(label: str, identity: str) -> Iterator[tuple[Path, Path | None]]:
    """A cache entry and, unless it exists, a draft to write that then becomes the entry."""
    stem = re.sub(r"[^\w.-]+", "--", label)[:100]
    entry = cache_folder() / f"{stem}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}.gguf"
    if entry.exists():
        yield entry, None
        return
    entry.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(entry.with_suffix(".lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        _say(f"Waiting for another process that is fetching {label}")
        lock.acquire()
    draft = entry.with_suffix(".partial")
    try:
        draft.unlink(missing_ok=True)  # a killed process left it
        if entry.exists():
            yield entry, None
            return
        yield entry, draft
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(entry)
    finally:
        draft.unlink(missing_ok=True)
        lock.release()


def _download(repo: str, wanted: str | None, draft: Path) -> None:
    import huggingface_hub as hub

    from skillvigil.local import convert

    _say(f"Fetching {repo} (first use only)")
    info = hub.model_info(repo, timeout=30)
    files = [sibling.rfilename for sibling in info.siblings or ()]

    def get(name: str) -> Path:
        return Path(hub.hf_hub_download(repo, name, revision=info.sha))

    if wanted or any(name.endswith(".gguf") for name in files):
        draft.symlink_to(get(choose_gguf(repo, files, wanted)))
        return
    tensors = [name for name in files if re.fullmatch(r"model(-\d+-of-\d+)?\.safetensors", name)]
    if not tensors or "config.json" not in files:
        raise UsageError(f"{repo} has neither GGUF nor safetensors weights")
    folder = get("config.json").parent
    for name in _TOKENIZER:
        if name in files:
            get(name)
    convert.describe(folder, repo)  # refuses before gigabytes are fetched
    for name in tensors:
        get(name)
    _convert(folder, repo, draft)


def choose_gguf(repo: str, files: Sequence[str], wanted: str | None) -> str:
    whole = [f for f in files if f.endswith(".gguf") and not re.search(r"mmproj|-\d+-of-\d+\.gguf", f)]
    for mark in [wanted] if wanted else _PREFERRED:
        if matches := [name for name in whole if mark.lower() in name.lower()]:
            return min(matches, key=len)
    if len(whole) == 1 and not wanted:
        return whole[0]
    raise UsageError(
        f"name one of the GGUF files of {repo}, as in local:{repo}:FILE. "
        f"It has {', '.join(whole) or 'none in one piece'}."
    )


def _convert(folder: Path, name: str, draft: Path) -> None:
    from skillvigil.local import convert  # numpy and gguf are not needed on a cache hit

    convert.write_gguf(convert.describe(folder, name), draft)


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
