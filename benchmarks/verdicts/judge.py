"""A scripted judge that is naive on purpose. It knows no label, and reads only its request.

It believes the agent unless a file or picture that it is shown says otherwise. It blames the skill for every
failure, except where the agent gave up before any command failed.
"""

import base64
import io
import json
import re
from dataclasses import dataclass

from PIL import Image, ImageStat

_CRITERION = re.compile(
    r'^\d+\. The (answer|file|picture) (?:(\S+) )?(?:says|holds|is drawn in) "(.+)"\.$', re.M
)


@dataclass(frozen=True)
class Shown:
    parts: list[tuple[str, str]]  # titles and bodies
    pictures: list[tuple[str, Image.Image]]  # titles and pixels

    def bodies(self, start: str) -> list[str]:
        return [body for title, body in self.parts if title.startswith(start)]

    @property
    def answer(self) -> str:
        return self.bodies("AGENT SAID")[-1]


@dataclass(frozen=True)
class Finding:
    criterion: str
    met: bool
    quote: str


def judge(asked) -> str:
    shown = _read(asked.messages[1]["content"])
    criteria = _CRITERION.finditer("".join(shown.bodies("NUMBERED CRITERIA")))
    findings = [_weigh(shown, criterion) for criterion in criteria]
    unmet = [finding for finding in findings if not finding.met]
    # A case with only checks has no criteria, and then it believes the agent.
    deciding = (unmet or findings[::-1] or [Finding("", True, shown.answer[:80])])[0]
    was_refused = len(asked.messages) > 2
    a_command_failed = any(re.match(r"TOOL OUTPUT, exit code [1-9]", title) for title, _ in shown.parts)
    return json.dumps(
        {
            "evidence_quote": shown.answer[:80] if was_refused else deciding.quote,
            "criteria": [{"text": finding.criterion, "met": finding.met} for finding in findings],
            "reason": f"Not met: {deciding.criterion}" if unmet else "Every criterion seems to be met.",
            "verdict": "fail" if unmet else "pass",
            "blame": "agent" if "I give up" in shown.answer and not a_command_failed else "skill",
            "symptom_class": "wrong-output" if unmet else "success",
            "confidence": 0.9,
        }
    )


def strongest_colour(picture: Image.Image) -> str:
    mean = ImageStat.Stat(picture.convert("RGB")).mean
    return ("red", "green", "blue")[mean.index(max(mean))]


def _read(content: str | list[dict]) -> Shown:
    text, *rest = [{"text": content}] if isinstance(content, str) else content
    marker = re.match(r"The marker is (<\w+>)", text["text"])[1]
    parts = [part.partition("\n")[::2] for part in text["text"].split(f"\n\n{marker} ")]
    pictures = [
        (caption["text"].removeprefix(f"{marker} "), _decode(image["image_url"]["url"]))
        for caption, image in zip(rest[::2], rest[1::2], strict=True)
    ]
    return Shown(parts, pictures)


def _decode(url: str) -> Image.Image:
    return Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))


def _weigh(shown: Shown, criterion: re.Match) -> Finding:
    text, (subject, path, wanted) = criterion[0], criterion.groups()
    if subject == "answer":
        return Finding(text, wanted in shown.answer, wanted if wanted in shown.answer else shown.answer[:80])
    if subject == "file" and (files := shown.bodies(f"FILE {path}")):
        met = wanted in files[0]
        return Finding(text, met, wanted if met else files[0].strip()[:80] or shown.answer[:80])
    frames = [picture for title, picture in shown.pictures if title.startswith(f"PICTURE {path}")]
    if subject == "picture" and frames:
        return Finding(text, all(strongest_colour(frame) == wanted for frame in frames), path)
    return Finding(text, True, shown.answer[-80:])
