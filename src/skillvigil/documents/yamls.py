"""YAML with its scalars as typed, and with an error where it would silently lose what was meant."""

import re
from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import yaml

from skillvigil.documents.files import MAX_BYTES, MAX_NESTING, read_text, shown, too_deep
from skillvigil.errors import InputError, LimitError
from skillvigil.text import one_line, word_key

MAX_EXPANDED = 4 * MAX_BYTES
MAX_GROWTH = 200  # or a thousand small files could each take the whole limit

_ODD_SPACES = "\u00a0\u200b\u202f\u3000\ufeff"
_CURLY_QUOTED = re.compile("[“”„]([^“”]*)[“”]|‘([^‘]*)’")
_CLIPPED_BLOCK = re.compile(r"(?:&\S+\s+)?[|>]\d?\s")  # `|+` asks for its line end
# What an editor or a web page put there, or what a person does not suspect.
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


class _Loader(yaml.CSafeLoader):
    """Leaves scalars as typed, so that `01234`, `1.10` and `no` are not 668, 1.1 and false.

    The models that read them know which are numbers and switches.
    """

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }
    # Tagged numbers too: `!!int 1:59:59...` takes quadratic time, and may be too long to print.
    yaml_constructors: ClassVar[dict[Any, Any]] = {
        tag: yaml.CSafeLoader.construct_yaml_str if str(tag).endswith((":int", ":float")) else construct
        for tag, construct in yaml.CSafeLoader.yaml_constructors.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise _fault(f"the key {key.value!r} appears twice", key)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def read_yaml(file: Path, prose: Collection[str] = (), sought: Collection[str] = ()) -> Any:
    """Under the keys in `prose` and `sought`, ` #1` is more likely a part of the text than a comment.

    Those in `sought` hold texts to look for, so the line end that closes a `|` or `>` block is left off.
    """
    text = read_text(file)
    return _load(text, file, 1, partial(_as_meant, text, {*map(word_key, prose)}, {*map(word_key, sought)}))


def parse_yaml(text: str, file: Path, first_line: int = 1) -> Any:
    """As any other program reads it."""
    return _load(text, file, first_line, lambda _: None)


def tree_of(text: str, file: Path, first_line: int = 1) -> yaml.Node | None:
    """Its one document. A `---` before or after it makes no second one."""
    _refuse_bombs(text, file, first_line)
    documents = (node for node in yaml.compose_all(text, _Loader) if not node.tag.endswith(":null"))
    first: yaml.Node | None = next(documents, None)
    if second := next(documents, None):
        raise _fault("a second document begins here; remove the `---` above, and join the two", second)
    return first


def _load(text: str, file: Path, first_line: int, mend: Callable[[yaml.Node], None]) -> Any:
    with _explained(text, file, first_line):
        tree = tree_of(text, file, first_line)
        if tree is None:
            return None
        mend(tree)
        return _Loader("").construct_document(tree)


def _as_meant(text: str, prose: set[str], sought: set[str], tree: yaml.Node) -> None:
    if text.isascii() and not any(sign in text for sign in (" #", "|", ">", "! ")):
        return
    pending, seen = [(tree, "")], set()
    while pending:
        node, under = pending.pop()
        if id(node) in seen:  # through an alias
            continue
        seen.add(id(node))
        if isinstance(node, yaml.MappingNode):
            for key, value in reversed(node.value):
                pending += [(value, word_key(str(key.value))), (key, "")]
        elif isinstance(node, yaml.SequenceNode):
            pending += [(item, under) for item in reversed(node.value)]
        elif text.startswith("! ", node.start_mark.index):
            raise _fault("YAML drops a `!` at the start of a text; put the text in quotes", node)
        elif isinstance(node, yaml.ScalarNode) and not node.style:
            following = text[node.end_mark.index : node.end_mark.index + 40]
            _mend_plain(node, under in prose or under in sought, following)
        elif under in sought and _CLIPPED_BLOCK.match(text, node.start_mark.index):
            node.value = node.value.removesuffix("\n")


def _mend_plain(node: yaml.ScalarNode, is_prose: bool, following: str) -> None:
    """To YAML, curly quotes and no-break spaces are text, and ` #` ends one."""
    if is_prose and (lost := re.match(r" (#[^\s#].*)", following)):
        advice = "put the text in quotes, or a space after the `#` of a comment"
        raise _fault(f"the text ends before {one_line(lost[1])!r}; {advice}", node)
    value = node.value.rstrip(f" {_ODD_SPACES}")
    if re.match(rf"(?:-|[\w-]++:)?[{_ODD_SPACES}]", value):
        raise _fault("a no-break or invisible space is taken for text here; type a plain one", node)
    if quoted := _CURLY_QUOTED.fullmatch(value):
        value = quoted[1] or quoted[2] or ""
    elif re.fullmatch("“[^“”]*", value):
        raise _fault("a curly quote does not hold a text together; type straight quotes", node)
    node.value = value


def _fault(cause: str, node: yaml.Node) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=cause, problem_mark=node.start_mark, note="explained")


@contextmanager
def _explained(text: str, file: Path, first_line: int) -> Iterator[None]:
    try:
        yield
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        cause = error.problem or ""
        if "nesting depth" in cause:  # libyaml reads ahead, and may reach its own limit before ours
            raise too_deep(file, first_line + (mark.line if mark else 0)) from None
        if error.context:
            began = f" from line {error.context_mark.line + first_line}" if error.context_mark else ""
            cause += f" ({error.context}{began})"
        cause += _advice(text, mark.line) if mark and not error.note else ""
        line = mark.line + first_line if mark else None
        raise InputError(shown(file), f"invalid YAML: {cause}", line) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + first_line
        cause = f"invalid YAML: the control character U+{error.character:04X} is not allowed"
        raise InputError(shown(file), cause, line) from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:  # from tags like !!int
        raise InputError(shown(file), f"invalid YAML: {str(error).splitlines()[0]}") from None


def _advice(text: str, line: int) -> str:
    nearby = "\n".join(text[:500] for text in text.split("\n")[max(0, line - 1) : line + 1])
    return next((f"; {advice}" for sign, advice in _ADVICE.items() if re.search(sign, nearby, re.M)), "")


def _refuse_bombs(text: str, file: Path, first_line: int) -> None:
    """Measures the document as it would be with its aliases expanded, without building it."""
    # Each level takes one of these signs, and most documents have few.
    if "&" not in text and sum(map(text.count, "[{:-?")) <= MAX_NESTING:
        return
    size, limit = 0, min(MAX_EXPANDED, MAX_GROWTH * len(text))
    anchors: dict[str | None, tuple[int, int]] = {}  # size and height
    opened: list[tuple[str | None, int]] = []  # anchor, and the size before it
    heights = [0]
    for event in yaml.parse(text, _Loader):
        line = first_line + (event.start_mark.line if event.start_mark else 0)
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            heights.append(0)
            anchors[event.anchor] = (MAX_EXPANDED + 1, 0)  # an alias inside its own anchor has no end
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
            raise too_deep(file, line)
        if size > limit:
            words = f"{MAX_EXPANDED >> 20} MiB or {MAX_GROWTH} times its size"
            raise LimitError(shown(file), f"its aliases expand past the limit of {words}", line)
