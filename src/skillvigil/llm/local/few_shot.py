"""The system prompt and few-shot examples for a small model. The skills in them are made up."""

import json

from skillvigil.llm import ChatMessage, Reply, ToolCall

RULES = """You carry out requests with skills. Each reply is one JSON step:
{forms}
{{"answer": "..."}} Your final answer.
First load the skill that fits. If it gives a command, run it with the values from the request. \
Then answer with the exact result. If the command failed, quote the last line of its error. \
Never make up a result."""

RESULT = "Result:\n{text}"
# By the end of a skill's text the model has lost sight of the request.
INSTRUCTIONS = "{text}\n\nFollow the skill now for this request: {request}"
SCRIPT = "{text}\n\nRun the command now, with the values from this request: {request}"

TOOLS = {"load_skill", "bash"}

_ExampleCall = tuple[str, dict[str, str], str]  # tool, arguments, result
_CRASH = 'Traceback (most recent call last):\n  File "pages.py", line 9\nKeyError: 0\n\n[exit code 1]'
_POSTAGE_SKILL = 'Run:\n```bash\nnode "$SKILL_DIR/bin/price.js" COUNTRY --kg WEIGHT\n```'
_PRICE = "Norway, 3 kg: 18.40 EUR, 4 days"


def _example(skills: str, request: str, *calls: _ExampleCall, answer: str) -> list[ChatMessage]:
    messages = [{"role": "system", "content": f"Skills:\n{skills}"}, {"role": "user", "content": request}]
    for tool, arguments, result in calls:
        messages.append(Reply(calls=(ToolCall("", tool, json.dumps(arguments)),)).as_message())
        messages.append({"role": "tool", "content": result})
    return [*messages, Reply(answer).as_message()]


EXAMPLES = (
    _example(
        "- headline: Write a headline.",
        "I need a headline about our new ferry line.",
        ("load_skill", {"name": "headline"}, "Use five words at most, and a verb."),
        answer="New Ferry Line Sets Sail",
    ),
    _example(
        "- page-count: Count the pages of a PDF.",
        "How long is thesis.pdf?",
        ("load_skill", {"name": "page-count"}, '```bash\npython "$SKILL_DIR/pages.py" FILE\n```'),
        ("bash", {"command": 'python "$SKILL_DIR/pages.py" thesis.pdf'}, _CRASH),
        answer="The command failed: KeyError: 0",
    ),
    _example(
        "- tides: Tide times for a port.\n- postage: Price a parcel.",
        "What does a 3 kg parcel to Norway cost?",
        ("load_skill", {"name": "postage"}, _POSTAGE_SKILL),
        ("bash", {"command": 'node "$SKILL_DIR/bin/price.js" Norway --kg 3'}, _PRICE),
        answer=_PRICE,
    ),
)
