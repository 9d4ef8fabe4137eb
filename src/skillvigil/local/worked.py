"""What a small model reads before its task. The skills in it are made up."""

import json

from skillvigil.llm import ChatMessage, Reply, ToolCall

RULES = """You carry out requests with skills. Each reply is one JSON step:
{forms}
{{"answer": "..."}} Your final answer.
First load the skill that fits. If it gives a command, run it with the values from the request. \
Then answer with the exact result. If the command failed, quote its error. Never make up a result."""

RESULT = "Result:\n{text}"
# By the end of a skill's text the model has lost sight of the request.
RESULTS = {"load_skill": "Instructions:\n{text}\n\nFollow them now for this request: {request}"}

TOOLS = {"load_skill", "bash"}


def _example(
    skills: str, request: str, *calls: tuple[str, dict[str, str], str], answer: str
) -> list[ChatMessage]:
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
        ("load_skill", {"name": "page-count"}, 'Run:\n```bash\nsh "$SKILL_DIR/pages.sh" FILE\n```'),
        ("bash", {"command": 'sh "$SKILL_DIR/pages.sh" thesis.pdf'}, "pdfinfo: not found\n[exit code 127]"),
        answer="The command failed: pdfinfo: not found",
    ),
    _example(
        "- tides: Tide times for a port.\n- postage: Price a parcel.",
        "What does a 3 kg parcel to Norway cost?",
        (
            "load_skill",
            {"name": "postage"},
            'Run:\n```bash\nnode "$SKILL_DIR/bin/price.js" COUNTRY --kg WEIGHT\n```',
        ),
        (
            "bash",
            {"command": 'node "$SKILL_DIR/bin/price.js" Norway --kg 3'},
            "Norway, 3 kg: 18.40 EUR, 4 days",
        ),
        answer="Norway, 3 kg: 18.40 EUR, 4 days",
    ),
)
