"""Embeds a trial's images as data URIs. Only raster formats are allowed, because SVG is markup."""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator

from skillvigil.grading.evidence import MadeFile
from skillvigil.records.run_folder import RunFolder
from skillvigil.reports.html.json_values import MIB, Json
from skillvigil.reports.html.results import ListedTrial

MAX_TOTAL_BYTES = 8 * MIB
MAX_FILE_BYTES = 2 * MIB
_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_SIGNATURE = re.compile(
    rb"(?P<png>\x89PNG\r\n\x1a\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF.{4}WEBP)", re.DOTALL
)


def is_picture(file: MadeFile) -> bool:
    """Goes by the file name, so that other files need not be read."""
    return file.kept and file.path.lower().endswith(_SUFFIXES)


def embed(trials: Iterable[ListedTrial]) -> Iterator[Json]:
    bytes_left = MAX_TOTAL_BYTES
    for listed in trials:
        trial = listed.trial
        for index, file in enumerate(trial.files):
            if not (trial.run_folder and is_picture(file) and file.size <= min(bytes_left, MAX_FILE_BYTES)):
                continue
            data = RunFolder(trial.run_folder).read_files(trial.dir, [file]).get(file.path, b"")
            if (kind := _SIGNATURE.match(data)) and len(data) <= min(bytes_left, MAX_FILE_BYTES):
                bytes_left -= len(data)
                uri = f"data:image/{kind.lastgroup};base64,{b64encode(data).decode()}"
                yield {**listed.address, "file": index, "uri": uri}
