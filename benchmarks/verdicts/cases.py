"""The two cases of each task: one with checks only, and one for the judge."""

import shlex

from suite import Task, WantedFile

SORTS = ("checks", "judged")


def case(task: Task, sort: str) -> dict:
    wanted = {"checks": _checks(task)} if sort == "checks" else {"expect": _criteria(task)}
    return {"id": sort, "prompt": task.prompt, **wanted}


def _checks(task: Task) -> list[dict]:
    checks = [{"type": "output", "contains": task.says}]
    if task.file and task.file.holds:
        checks.append({"type": "file", "path": task.file.path, "contains": task.file.holds})
    elif task.file:
        checks.append({"type": "script", "run": _colour_check(task.file)})
    return checks


def _colour_check(file: WantedFile) -> str:
    channel = ("red", "green", "blue").index(file.colour)
    code = (
        "import sys; from PIL import Image, ImageStat; "
        f"mean = ImageStat.Stat(Image.open('{file.path}').convert('RGB')).mean; "
        f"sys.exit(mean.index(max(mean)) != {channel})"
    )
    return f"test -f {file.path} && python3 -c {shlex.quote(code)}"


def _criteria(task: Task) -> list[str]:
    criteria = [f'The answer says "{task.says}".']
    if task.file and task.file.holds:
        criteria.append(f'The file {task.file.path} holds "{task.file.holds}".')
    elif task.file:
        criteria.append(f'The picture {task.file.path} is drawn in "{task.file.colour}".')
    return criteria
