"""The child process that finds a model's GGUF file on disk, in the cache or on the Hugging Face Hub."""

import hashlib
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from skillvigil.common.errors import UsageError
from skillvigil.llm.local.parent_pipe import ParentPipe

_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::(.+))?")
_PREFERRED_QUANTS = ("q4_k_m", "q4_0", "q5_k_m", "q8_0")
_TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json", "chat_template.jinja")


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
        files = [f for f in path.iterdir() if f.is_file()]
        stamps = sorted((f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in files)
        with _cache_entry(path.name, f"{path} {stamps}") as (entry, partial):
            if partial:
                from skillvigil.llm.local import gguf_writer  # numpy and gguf are not needed on a cache hit

                gguf_writer.write_gguf(gguf_writer.read_source_model(path, source), partial)
        return entry
    hub_name = _HUB_NAME.fullmatch(source)
    if not hub_name or (source.endswith(".gguf") and not hub_name[2]):
        raise UsageError(f"the model {source} is neither a file, a folder nor a hub name like OWNER/MODEL")
    with _cache_entry(source, source) as (entry, partial):
        if partial:
            _download(hub_name[1], hub_name[2], partial)
    return entry


@contextmanager
def _cache_entry(label: str, identity: str) -> Iterator[tuple[Path, Path | None]]:
    """Yields the cache path and, if it is missing, a temporary path to write, which is then renamed to it."""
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
        print(f"Waiting for another process that is fetching {label}", file=sys.stderr, flush=True)
        lock.acquire()
    partial = entry.with_suffix(".partial")
    try:
        partial.unlink(missing_ok=True)  # a killed process left it
        if entry.exists():
            yield entry, None
            return
        yield entry, partial
        with partial.open("rb") as file:
            os.fsync(file.fileno())
        partial.replace(entry)
    finally:
        partial.unlink(missing_ok=True)
        lock.release()


def _download(repo: str, wanted: str | None, partial: Path) -> None:
    import huggingface_hub as hub

    from skillvigil.llm.local import gguf_writer

    print(f"Fetching {repo} (first use only)", file=sys.stderr, flush=True)
    info = hub.model_info(repo, timeout=30)
    files = [sibling.rfilename for sibling in info.siblings or ()]

    def get(name: str) -> Path:
        return Path(hub.hf_hub_download(repo, name, revision=info.sha))

    if wanted or any(name.endswith(".gguf") for name in files):
        partial.symlink_to(get(choose_gguf(repo, files, wanted)))
        return
    tensors = [name for name in files if re.fullmatch(r"model(-\d+-of-\d+)?\.safetensors", name)]
    if not tensors or "config.json" not in files:
        raise UsageError(f"{repo} has neither GGUF nor safetensors weights")
    folder = get("config.json").parent
    for name in _TOKENIZER_FILES:
        if name in files:
            get(name)
    gguf_writer.read_source_model(folder, repo)  # rejects an unsupported model before downloading gigabytes
    for name in tensors:
        get(name)
    gguf_writer.write_gguf(gguf_writer.read_source_model(folder, repo), partial)


def choose_gguf(repo: str, files: Sequence[str], wanted: str | None) -> str:
    single_files = [f for f in files if f.endswith(".gguf") and not re.search(r"mmproj|-\d+-of-\d+\.gguf", f)]
    for substring in [wanted] if wanted else _PREFERRED_QUANTS:
        if matches := [name for name in single_files if substring.lower() in name.lower()]:
            return min(matches, key=len)
    if len(single_files) == 1 and not wanted:
        return single_files[0]
    raise UsageError(
        f"name one of the GGUF files of {repo}, as in local:{repo}:FILE. "
        f"It has {', '.join(single_files) or 'none in one piece'}."
    )


def main() -> None:
    parent = ParentPipe()
    try:
        path = find(parent.request["source"])
    except UsageError as error:
        parent.answer(usage=str(error))
    except Exception as error:  # the hub's client, the disk and the files each fail in many ways
        parent.answer(failure=" ".join(str(error).split())[:400] or type(error).__name__)
    else:
        parent.answer(path=str(path))


if __name__ == "__main__":
    main()
