"""Parses YAML with scalars kept as strings, and rejects input that YAML would silently misread."""

import json
import re
from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar

import yaml

from skillvigil.common.errors import InputError, LimitError
from skillvigil.common.text import one_line, word_key
from skillvigil.parsing.text_files import MAX_BYTES, MAX_NESTING, display_path, nesting_error, read_text

MAX_EXPANDED = 4 * MAX_BYTES
MAX_GROWTH = 200  # otherwise a thousand small files could each expand to MAX_EXPANDED

JSON_SCALAR = re.compile(
    r"(?:(?i:true|false)|-?(?:0|[1-9][0-9]{0,99})(?:\.[0-9]{1,99})?(?:[eE][-+]?[0-9]{1,3})?)\Z"
)
_JSON_TAG = "tag:skillvigil:json"
_ODD_SPACES = "\u00a0\u200b\u202f\u3000\ufeff"
_CURLY_QUOTED = re.compile("[“”„]([^“”]*)[“”]|‘([^‘]*)’")
_CLIPPED_BLOCK = re.compile(r"(?:&\S+\s+)?[|>]\d?\s")  # not `|+`, which keeps its newline on purpose
# Hints for syntax errors, by a pattern in the lines around the error.
_ADVICE = {
    r"^ *\t": "indent with spaces, not tabs",
    f"[{_ODD_SPACES}]": "this line or the one before has a no-break space; type a plain one",
    "^(?:<{7}|={7}|>{7})": "resolve the merge conflict",
    "^```": "remove the Markdown fence",
    r"(?:: |- )[“‘]": "type straight quotes, not curly ones",
    r'(?:: |- )"[^"]*\\': "put a text with backslashes in single quotes",
    r"(?:: |- )(?:\{\{|[*`@%!]|&\w+;)|: [^\s\"'{\[].*: ": "put the text in quotes",
    r"(?:: |- )(\"[^\"]*\"|'[^']*') *\w": "put the whole text in the other kind of quotes",
    r"^\s*(?:- )?[\w-]+(?::[^\s/]|：| ?=)": "a key ends with a colon and a space",
}


class _StringLoader(yaml.CSafeLoader):
    """Keeps scalars as strings for pydantic to convert, so `1.10` and `no` do not become 1.1 and false."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }
    # Tagged numbers too: `!!int 1:59:59...` takes quadratic time, and may be too long to print.
    yaml_constructors: ClassVar[dict[Any, Any]] = {
        tag: yaml.CSafeLoader.construct_yaml_str if str(tag).endswith((":int", ":float")) else construct
        for tag, construct in yaml.CSafeLoader.yaml_constructors.items()
    } | {
        _JSON_TAG: lambda _, node: (
            json.loads(node.value.lower()) if JSON_SCALAR.match(node.value) else node.value
        )
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise _node_error(f"the key {key.value!r} appears twice", key)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def read_yaml(
    file: Path, prose: Collection[str] = (), sought: Collection[str] = (), typed: str | None = None
) -> Any:
    """Under the keys in `prose` and `sought`, ` #1` is an error, since YAML would drop it as a comment.

    Keys in `sought` hold search strings, so the final newline of a `|` or `>` block is removed.
    Under the key `typed`, what JSON would read as a number or a boolean is one.
    """
    text = read_text(file)
    fix = partial(_fix_tree, text, {*map(word_key, prose)}, {*map(word_key, sought)})
    return _load(text, file, 1, typed, fix)


def parse_yaml(text: str, file: Path, first_line: int = 1, typed: str | None = None) -> Any:
    """Parses without the corrections and extra checks of `read_yaml`."""
    return _load(text, file, first_line, typed)


def compose_yaml(text: str, file: Path, first_line: int = 1) -> yaml.Node | None:
    """Returns the root node of the only document. A leading or trailing `---` is allowed."""
    _check_limits(text, file, first_line)
    documents = (node for node in yaml.compose_all(text, _StringLoader) if not node.tag.endswith(":null"))
    first: yaml.Node | None = next(documents, None)
    if second := next(documents, None):
        raise _node_error("a second document begins here; remove the `---` above, and join the two", second)
    return first


def _load(
    text: str, file: Path, first_line: int, typed: str | None, fix: Callable[[yaml.Node], None] | None = None
) -> Any:
    with _translate_errors(text, file, first_line):
        if (tree := compose_yaml(text, file, first_line)) is None:
            return None
        if fix:
            fix(tree)
        if typed and typed in text.lower():
            _tag_json_scalars(tree, typed)
        return _StringLoader("").construct_document(tree)


def _fix_tree(text: str, prose: set[str], sought: set[str], tree: yaml.Node) -> None:
    if text.isascii() and not any(marker in text for marker in (" #", "|", ">", "! ", ",")):
        return
    pending, seen = [(tree, "")], set()
    while pending:
        node, parent_key = pending.pop()
        if id(node) in seen:  # through an alias
            continue
        seen.add(id(node))
        if isinstance(node, yaml.MappingNode):
            for key, value in reversed(node.value):
                pending += [(value, word_key(str(key.value))), (key, "")]
        elif isinstance(node, yaml.SequenceNode):
            if node.flow_style and (parent_key in prose or parent_key in sought or "contains" in parent_key):
                _reject_split_number(node, text)
            pending += [(item, parent_key) for item in reversed(node.value)]
        elif text.startswith("! ", node.start_mark.index):
            raise _node_error("YAML drops a `!` at the start of a text; put the text in quotes", node)
        elif isinstance(node, yaml.ScalarNode) and not node.style:
            following = text[node.end_mark.index : node.end_mark.index + 40]
            _fix_plain_scalar(node, parent_key in prose or parent_key in sought, following)
        elif parent_key in sought and _CLIPPED_BLOCK.match(text, node.start_mark.index):
            node.value = node.value.removesuffix("\n")


def _reject_split_number(node: yaml.SequenceNode, text: str) -> None:
    """`[1,234]` is two entries, so a search for it would pass on "1 of 234"."""
    for first, second in pairwise(node.value):
        joint = text[first.end_mark.index - 1 : second.start_mark.index + 4]
        if re.match(r"\d,\d{3}(?!\d)", joint):
            typed = one_line(f"{first.value},{second.value}", 60)
            advice = "put it in quotes if it is one text, or a space after the comma if it is two"
            raise _node_error(f"the comma in {typed} starts a new entry; {advice}", first)


def _tag_json_scalars(tree: yaml.Node, typed: str) -> None:
    pending, seen = [(tree, False)], set()
    while pending:
        node, is_typed = pending.pop()
        if (id(node), is_typed) in seen:  # through an alias
            continue
        seen.add((id(node), is_typed))
        if isinstance(node, yaml.MappingNode):
            pending += ((value, is_typed or word_key(str(key.value)) == typed) for key, value in node.value)
        elif isinstance(node, yaml.SequenceNode):
            pending += ((item, is_typed) for item in node.value)
        elif (
            is_typed
            and isinstance(node, yaml.ScalarNode)
            and not node.style
            and JSON_SCALAR.match(node.value)
        ):
            node.tag = _JSON_TAG


def _fix_plain_scalar(node: yaml.ScalarNode, is_prose: bool, following: str) -> None:
    """YAML treats curly quotes and no-break spaces as text, and ` #` as the start of a comment."""
    if is_prose and (lost := re.match(r" (#[^\s#].*)", following)):
        advice = "put the text in quotes, or a space after the `#` of a comment"
        raise _node_error(f"the text ends before {one_line(lost[1])!r}; {advice}", node)
    value = node.value.rstrip(f" {_ODD_SPACES}")
    if re.match(rf"(?:-|[\w-]++:)?[{_ODD_SPACES}]", value):
        raise _node_error("a no-break or invisible space is taken for text here; type a plain one", node)
    if quoted := _CURLY_QUOTED.fullmatch(value):
        value = quoted[1] or quoted[2] or ""
    elif re.fullmatch("“[^“”]*", value):
        raise _node_error("a curly quote does not hold a text together; type straight quotes", node)
    node.value = value


def _node_error(cause: str, node: yaml.Node) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=cause, problem_mark=node.start_mark, note="explained")


@contextmanager
def _translate_errors(text: str, file: Path, first_line: int) -> Iterator[None]:
    try:
        yield
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        cause = error.problem or ""
        if "nesting depth" in cause:  # libyaml reads ahead, and may reach its own limit before ours
            raise nesting_error(file, first_line + (mark.line if mark else 0)) from None
        if error.context:
            origin = f" from line {error.context_mark.line + first_line}" if error.context_mark else ""
            cause += f" ({error.context}{origin})"
        cause += _find_advice(text, mark.line) if mark and not error.note else ""
        line = mark.line + first_line if mark else None
        raise InputError(display_path(file), f"invalid YAML: {cause}", line) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + first_line
        cause = f"invalid YAML: the control character U+{error.character:04X} is not allowed"
        raise InputError(display_path(file), cause, line) from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:  # from tags like !!int
        raise InputError(display_path(file), f"invalid YAML: {str(error).splitlines()[0]}") from None


def _find_advice(text: str, line: int) -> str:
    nearby = "\n".join(text[:500] for text in text.split("\n")[max(0, line - 1) : line + 1])
    return next((f"; {advice}" for marker, advice in _ADVICE.items() if re.search(marker, nearby, re.M)), "")


def _check_limits(text: str, file: Path, first_line: int) -> None:
    """Checks the size and depth that the document would have with aliases expanded, without building it."""
    # Each nesting level needs one of these characters, and most documents have few.
    if "&" not in text and sum(map(text.count, "[{:-?")) <= MAX_NESTING:
        return
    size, limit = 0, min(MAX_EXPANDED, MAX_GROWTH * len(text))
    anchors: dict[str | None, tuple[int, int]] = {}  # size and height
    opened: list[tuple[str | None, int]] = []  # anchor, and the size before it
    heights = [0]
    for event in yaml.parse(text, _StringLoader):
        line = first_line + (event.start_mark.line if event.start_mark else 0)
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            heights.append(0)
            anchors[event.anchor] = (MAX_EXPANDED + 1, 0)  # an alias inside its own anchor expands forever
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            height = heights.pop() + 1
            anchors[anchor] = (size - before, height)
            heights[-1] = max(heights[-1], height)
        elif isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = (len(event.value) + 1, 0)
            size += len(event.value) + 1
        elif isinstance(event, yaml.AliasEvent):
            expanded, height = anchors.get(event.anchor, (0, 0))
            size += expanded
            heights[-1] = max(heights[-1], height)
        if len(opened) + heights[-1] > MAX_NESTING:
            raise nesting_error(file, line)
        if size > limit:
            description = f"{MAX_EXPANDED >> 20} MiB or {MAX_GROWTH} times its size"
            raise LimitError(display_path(file), f"its aliases expand past the limit of {description}", line)
