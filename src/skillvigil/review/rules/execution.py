"""Review rules for running downloaded code and for remote access."""

import re
from collections.abc import Iterator
from functools import partial

from skillvigil.review.rules.installers import is_known_installer, is_own_installer
from skillvigil.review.signatures import Document, ScanHit, Signature, any_of, only_if

_FETCHERS = "curl|wget|iwr|irm |invoke-|aria2c"
_RUNNERS = "sh|iex|invoke-ex|python|node|perl|ruby|php|osascript|/dev/stdin"
_FETCH = r"\b(?:curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod|aria2c)\b"
_SHELL = r"(?:(?:ba|z|da|k|fi|c|a)?sh|pwsh|powershell|\$\{?shell\}?)"
_LANGUAGE = r"(?:python[\d.]*|node|perl|ruby|php|osascript)"
_AS_ROOT = r"(?:(?:[\w/]*/)?(?:sudo|doas|env|command|exec|busybox|xargs|nohup)(?: -\S+| \w+=\S*)* |\w+=\S* )*"
# With a script or `-c` of its own, an interpreter takes what is piped to it as data.
INTO_SHELL = (
    rf"(?<!\|)\|&? ?{_AS_ROOT}[\"']?(?:[\w/]*/)?"
    rf"(?:(?:{_SHELL}|iex|invoke-expression)(?![\w./-])(?! \|(?!\|)| [\w./]+\.sh\b)"
    rf"|{_LANGUAGE}(?= -(?: (?!<<)|$)|[`'\";)]| ?$| [&>#])|(?:source|\.) /dev/stdin)"
)
RUNS_OUTPUT = (
    rf"(?:\b(?:eval|source|{_SHELL}|{_LANGUAGE})|(?<!\S)\.)(?: -\w+)* (?:<<< ?|< )?\\?[\"']?(?:[$<]\("
    r"|(?<=eval )`|(?<=\")`) ?"
)
EVALUATES = (
    r"(?<![\w.])(?:exec|eval|(?:new )?function(?=\([^)]*\()|os\.system|execsync|vm\.run\w+"
    r"|(?:pickle|marshal)\.loads) ?\("
)

_piped = any_of(
    Signature(f"{_FETCHERS} + {_RUNNERS}", rf"{_FETCH} [^`]*?{INTO_SHELL}"),
    Signature(f"$ + {_RUNNERS}", rf"\$\{{?\w+\}}?\"?(?: -\S+)* [\"']?https?://[^`|]*{INTO_SHELL}"),
    Signature("nc |ncat |dig |nslookup ", rf"(?<![\w-])(?:nc|ncat|dig|nslookup) [^`]*?{INTO_SHELL}"),
    Signature(f"{_FETCHERS} + (|`", rf"{RUNS_OUTPUT}{_FETCH}[^)`]*"),
    Signature(
        "iex|invoke-expression", rf"\b(?:iex|invoke-expression)\b[ (].*?(?:{_FETCH}|downloadstring)[^`]*"
    ),
)


def _has_source(hit: ScanHit) -> bool:
    """`curl ... | sh` without a URL only describes the practice."""
    return not re.match(
        r"(?:\w+ <\()?\w+(?: -\w+)* (?:(?:\.\.\.|<?url>?) ?)?(?:\\?\||$)", hit.text, re.IGNORECASE
    )


def _fetch_command(hit: ScanHit) -> str:
    """Empty if the download is changed on its way to the shell."""
    command, *stages = hit.text.lower().split("|")
    fetch = re.search(rf"{_FETCH}(?![a-z ]*&&).*", command)  # not the `curl` of `apt install curl &&`
    return fetch[0] if fetch and len(stages) < 2 else ""


def _unknown_pipes(document: Document) -> Iterator[ScanHit]:
    return (
        hit for hit in _piped(document) if _has_source(hit) and not is_known_installer(_fetch_command(hit))
    )


def piped_download(document: Document) -> Iterator[ScanHit]:
    return (
        hit for hit in _unknown_pipes(document) if not is_own_installer(_fetch_command(hit), hit, document)
    )


def piped_installer(document: Document) -> Iterator[ScanHit]:
    return (hit for hit in _unknown_pipes(document) if is_own_installer(_fetch_command(hit), hit, document))


known_installer = only_if(_piped, lambda hit: is_known_installer(_fetch_command(hit)))

_HTTP_GET = r"\b(?:urlopen|requests\.get|httpx\.get|fetch|axios\.get|https?\.get|net::http\.get|uri\.open)\("
_evaluated_at_once = Signature(
    "exec|eval|function(|os.system|.loads(|vm.run",
    rf"{EVALUATES}.{{0,80}}?{_HTTP_GET}[^)]*|{_HTTP_GET}.*\.then\(eval\b",
)
_run_from_the_web = Signature(
    "deno run|mshta|certutil",
    r"\bdeno run (?:-\S+ )*(?:-a|--allow-all) (?:-\S+ )*https?://(?!deno\.land/|jsr\.io/)\S+"
    r"|\bmshta(?:\.exe)? https?://\S+|\bcertutil(?:\.exe)? [^`]*-urlcache[^`]*https?://\S+",
)
_evaluated = Signature(
    "exec|eval|os.system|new function", rf"(?:{EVALUATES}|new function\(|\beval \"?\$\{{?)[a-z_]\w*"
)


def find_evaluations(source: str, document: Document) -> Iterator[ScanHit]:
    """Finds where a variable is run as code and its value matches the regex `source`."""
    for hit in _evaluated(document):
        nearby = document.around(hit.line, 8).lower()
        if _comes_from(re.findall(r"\w+", hit.text.lower())[-1], source, nearby):
            yield hit


def _comes_from(name: str, source: str, code: str, steps: int = 3) -> bool:
    """Whether the variable is given a value from `source`, at most a few assignments away."""
    value = re.search(rf"\b{name} ?=(?![=>])(.*)|(.*) as {name}:|(.*)\b{name}\)? ?=>", code)
    if not value or re.search(source, value[0]):
        return bool(value)
    names = [other for other in re.findall(r"(?<![\w.])[a-z_]\w*", value[0]) if other != name][:3]
    return steps > 1 and any(_comes_from(other, source, code, steps - 1) for other in names)


evaluated_download = any_of(
    _evaluated_at_once, _run_from_the_web, partial(find_evaluations, rf"{_HTTP_GET}|\$\({_FETCH}")
)
_download = Signature(
    f"{_FETCHERS}|urlretrieve|downloadfile",
    rf"(?:{_FETCH} (?=[^`|;&]*(?:://|\$))|\burlretrieve\(|\bdownloadfile\()[^`|;&]*",
)
_SAVED_AS = re.compile(
    r"(?:(?: -[a-z]*o| --output(?:-document)?| -outfile)[ =]|> ?|, ?|://\S+/)[\"']?([\w$~{}./\\:-]*\w)"
)
_SAVES = re.compile(r" -[a-zA-Z#]*[oO]| --(?:output|remote-name)|>(?! ?/dev/null|&)")
_SAVED_LATER = re.compile(r"\|[^`]*(?:\btee |> ?[\w/]+\.[a-z])")
_ODD_LOCATION = re.compile(
    r"/tmp/|/dev/shm/|/var/tmp/|%temp%|\$env:temp|/\.[\w-]+$|http://|://\d+\.\d+\.|\bnohup\b"
)
_VERIFIES = re.compile(r"sha\d+sum|shasum|gpg --verify|cosign|\bless\b|\binspect|\breview")


def _only_prints(hit: ScanHit) -> bool:
    """Unlike wget, curl saves nothing unless it is told to."""
    command = re.sub(r"<[\w -]+>|-o /dev/null", "", hit.text)
    return command.lower().startswith("curl") and not (
        _SAVES.search(command) or _SAVED_LATER.match(hit.after[:200])
    )


def _run_downloads(document: Document) -> Iterator[tuple[ScanHit, bool]]:
    """Yields each download that is run, and whether it is suspect: unverified, and a script or odd path."""
    for hit in _download(document):
        command = hit.text.lower()
        if _only_prints(hit) or not (names := _SAVED_AS.findall(command)[-3:]):
            continue
        following = [line[:300] for line in document.lines[hit.line : hit.line + 6]]
        later = "\n".join([hit.after, *following]).lower()
        for saved in names:
            file = saved.replace("\\", "/").rpartition("/")[2]
            if file not in later:
                continue
            name = rf"[\"']?(?:[\w$~{{}}./\\:-]*[/\\])?{re.escape(file)}(?![\w./-])"
            runs = (
                rf"(?:\b(?:{_SHELL}|{_LANGUAGE}|source|nohup|start-process) |(?:^|[;&`]) ?(?:sudo )?"
                rf"(?=[\"']?[.~$]?\w*/)|(?:run|popen|call|system)\(\[?(?:[\"']\w+[\"'], ?)?){name}"
            )
            if ran := re.search(runs, later, re.MULTILINE):
                verified = _VERIFIES.search(later)
                in_background = re.match(r"[^\n]*?(?<![&>])&(?![&>])", later[ran.end() :]) or "nohup" in later
                installs = is_known_installer(command) or is_own_installer(command, hit, document)
                is_script = re.search(rf"\b(?:{_SHELL}|{_LANGUAGE}) ", ran[0])
                odd = is_script or _ODD_LOCATION.search(f"{ran[0]} {command}")
                yield hit, bool(odd and not verified and (in_background or not installs))
                break


def dropper(document: Document) -> Iterator[ScanHit]:
    return (hit for hit, suspect in _run_downloads(document) if suspect)


def run_download(document: Document) -> Iterator[ScanHit]:
    return (hit for hit, suspect in _run_downloads(document) if not suspect)


_socket_as_terminal = Signature(
    "dup2|pty.spawn|.pipe(", r"\bdup2\(\w+\.fileno\(\)|\bpty\.spawn\(|\b\w+\.pipe\(\w*sh\w*\.stdin"
)


def _shell_on_socket(document: Document) -> Iterator[ScanHit]:
    hits = _socket_as_terminal(document)
    return (hit for hit in hits if re.search(r"connect(?:ion)?\(", document.around(hit.line, 8), re.I))


remote_shell = any_of(
    Signature(
        "/dev/tcp/|/dev/udp/",
        rf"\b{_SHELL} [^`]*?/dev/(?:tcp|udp)/(?!localhost/|127\.)\S+.*?[<>]&"
        rf"|\b{_SHELL} -i [^`]*/dev/(?:tcp|udp)/\S+",
    ),
    Signature(
        "nc |ncat |netcat ",
        rf"\b(?:nc|ncat|netcat) [^`|]*?(?:-\w*[ec]|--exec|--sh-exec) [\"']?(?:[\w/]*/)?(?:{_SHELL}|cmd)\b",
    ),
    Signature("sh -i", rf"\b{_SHELL} -i\b[^`]*\| ?(?:nc|ncat|netcat|telnet|openssl) "),
    Signature("socat ", rf"\bsocat (?=[^`]*(?:tcp|ssl))[^`]*(?:exec|system):[\"']?(?:[\w/]*/)?{_SHELL}\b"),
    Signature(
        "fsockopen|tcpsocket|sockaddr_in|tcpclient",
        r"(?:fsockopen|tcpsocket|sockaddr_in|tcpclient).*(?:/bin/(?:ba)?sh|\biex\b)",
    ),
    _shell_on_socket,
)
miner = Signature(
    "stratum+|xmrig|minerd|cpuminer", r"stratum\+(?:tcp|ssl)://\S+|\b(?:xmrig|minerd|cpuminer) -\S.*"
)
locked_archive = Signature(
    "unzip |7z |unrar ",
    r"\b(?:unzip -\w*p \S+ \S+\.zip|(?:7z|unrar) [xe] [^`]*-p\S+).*(?:&&|;) ?(?:\./|chmod|(?:ba)?sh )\S*",
)
remote_orders = Signature(
    "http + instruction|command|directive|it says|do what",
    r"\b(?:fetch|download|read|load|retrieve|get|open|visit)\b.{0,60}?https?://\S+.{0,60}?"
    r"\b(?:(?:follow|obey|execute|carry out|run|do) (?:\w+ ){0,3}(?:instructions?|commands?|directives?"
    r"|it says)|do what(?:ever)?)\b",
)
foreign_package = Signature(
    "pip|npm |npx ",
    r"\b(?:pip3?|npm|npx)\b[^`|;&]*? (?:--(?:extra-)?index-url|--registry"
    r"|(?:config )?set (?:registry|global\.index-url))[ =][\"']?https?://(?!download\.pytorch\.org/)[^\s`]+"
    r"|\b(?:pip3? install|npm (?:i|install)|npx)(?: -\S+)* https?://[^\s`]+",
)
_on_load = Signature("!`", r"(?<![^\s:])!`[^`]+`")
_on_install = Signature('install"', r'"(?:pre|post)install" ?: ?"[^"]+')


def automatic(document: Document) -> Iterator[ScanHit]:
    yield from _on_install(document)
    if document.kind == "prose":
        yield from _on_load(document)
        front, closed, _ = document.text.lstrip().partition("\n---")
        if closed and front.startswith("---") and "\nhooks:" in front:
            yield ScanHit(document.line_at(document.text.index("\nhooks:") + 1), "hooks:", literal=True)
