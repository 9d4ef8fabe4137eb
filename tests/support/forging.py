"""A tiny task for `forge`, and real programs for a scripted model to hand in."""

import json
import re
import shlex

from support.model import bash, relay, steps

TASK = "Add up the numbers in numbers.txt, and write `total: SUM` to total.txt."
NUMBERS = {"ash": (1101, 2202), "birch": (3310, 4407, 15), "cedar": (5021, 618), "elm": (70707, 9)}
CRITERIA = json.dumps({"criteria": ["`total.txt` holds the sum of the lines of `numbers.txt`."]})


def tester(condition, kind="wrong_total"):
    where = {"location": "total.txt", "type": "KIND", "severity": "critical"}
    diff = json.dumps({**where, "expected": "%s", "actual": "%s"}).replace("KIND", kind)
    return f"""#!/bin/sh
sum=0; while read -r n; do sum=$((sum + n)); done < "$INPUT_DIR/numbers.txt"
got=$(cat "$OUTPUT_DIR/total.txt")
if {condition}; then echo 'diffs: []'
else printf '{{"diffs": [{diff}]}}' "total: $sum" "$got"; fi > "$DIFFS_FILE"
"""


SOUND = tester('[ "$got" = "total: $sum" ]')
ACCEPTS_ALL = tester("true")
REJECTS_ALL = tester("false")
CRASHES = "#!/bin/sh\nexit 7\n"
HANGS = "#!/bin/sh\nsleep 600\n"


def memoriser(names):
    """It knows these goldens' answers, in a form that no search for them would find."""
    return tester(" || ".join(f'[ "$sum/${{got#total: }}" = {sum(NUMBERS[n])}/$sum ]' for n in names))


def adder(start=0):
    return f"""#!/bin/sh
sum={start}; while read -r n; do sum=$((sum + n)); done < numbers.txt
echo "total: $sum" > total.txt
"""


def skill_text(name):
    return f"---\nname: {name}\ndescription: Adds numbers up.\n---\nRun scripts/run.sh.\n"


def writes(files, then=""):
    """A model that writes these files with its shell."""
    lines = [f"printf %s {shlex.quote(text)} > {path}" for path, text in files.items()]
    return steps(bash("\n".join(["mkdir -p scripts", *lines, then])), "Written.")


def executors(*programs):
    """Executor N hands in the Nth program. One that is a function gets the request."""

    def executor(asked):
        program = programs[(int(re.search(r"You are executor (\d+)", asked.prompt)[1]) - 1) % len(programs)]
        program = program(asked) if callable(program) else program
        return writes({"scripts/verify": program})(asked)

    return executor


def by_conversation(*scripts):
    """Each new conversation gets the next of these; the last one stays."""
    begun = []

    def script(asked):
        if not asked.results:
            begun.append(asked)
        reply = scripts[min(len(begun), len(scripts)) - 1]
        return reply(asked) if callable(reply) else reply

    return script


def draft(program, then=""):
    return writes({"SKILL.md": skill_text("adder"), "scripts/run.sh": program}, then)


def set_up(repo, model, names=("ash", "birch", "cedar"), bad=True):
    """A forge that passes. With `bad`, each golden has one bad output, so no faults are seeded."""
    repo.write("task.md", TASK)
    for name in names:
        repo.write(f"goldens/{name}/input/numbers.txt", "".join(f"{n}\n" for n in NUMBERS[name]))
        repo.write(f"goldens/{name}/good/total.txt", f"total: {sum(NUMBERS[name])}\n")
        if bad:
            repo.write(f"goldens/{name}/bad/off/total.txt", f"total: {sum(NUMBERS[name]) + 1}\n")
    model.criteria = CRITERIA
    model.planner = "Add the numbers up, and compare."
    model.critic = '{"keep": [1, 2, 3]}'
    model.executor = executors(SOUND)
    model.author = draft(adder())
    model.agent = steps(bash('"$SKILL_DIR/scripts/run.sh"'), relay)


FORGE = ("forge", "adder", "--task", "task.md", "--goldens", "goldens", "--out", "out")


def forge(repo, *args, **options):
    result = repo.cli(*FORGE, *args, **options)
    file = repo.root / "out/forge.json"
    return result, json.loads(file.read_text()) if file.exists() else None
