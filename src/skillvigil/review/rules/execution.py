"""Review rules for running downloaded code and for remote access."""

import re
from collections.abc import Iterator
from functools import partial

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
    rf"|{_LANGUAGE}(?= -(?: |$)|[`'\";)]| ?$| [&>#])|(?:source|\.) /dev/stdin)"
)
RUNS_OUTPUT = (
    rf"(?:\b(?:eval|source|{_SHELL}|{_LANGUAGE})|(?<!\S)\.)(?: -\w+)* (?:<<< ?|< )?\\?[\"']?(?:[$<]\("
    r"|(?<=eval )`|(?<=\")`) ?"
)
EVALUATES = (
    r"(?<![\w.])(?:exec|eval|(?:new )?function(?=\([^)]*\()|os\.system|execsync|vm\.run\w+"
    r"|(?:pickle|marshal)\.loads) ?\("
)

# These are their vendors' documented installers: worth a look, but not a sign of malice.
_INSTALLERS = (
    *("astral.sh", "sh.rustup.rs", "get.docker.com", "bun.sh", "deno.land", "get.pnpm.io", "get.helm.sh"),
    *("install.python-poetry.org", "pyenv.run", "get.sdkman.io", "mise.run", "pixi.sh", "nixos.org"),
    *("fluxcd.io", "run.linkerd.io", "istio.io", "get.k3s.io", "fly.io", "tailscale.com"),
    *("claude.ai/install.sh", "aka.ms/installazureclideb", "aspire.dev", "fnm.vercel.app/install"),
    *("ollama.com/install.sh", "deb.nodesource.com", "sdk.cloud.google.com", "foundry.paradigm.xyz"),
    *(f"raw.githubusercontent.com/{repo}" for repo in ("homebrew/install", "nvm-sh/nvm", "helm/helm")),
)

_piped = any_of(
    Signature(f"{_FETCHERS} + {_RUNNERS}", rf"{_FETCH} [^`]*?{INTO_SHELL}"),
    Signature(f"$ + {_RUNNERS}", rf"\$\{{?\w+\}}?\"?(?: -\S+)* [\"']?https?://[^`|]*{INTO_SHELL}"),
    Signature("nc |ncat |dig |nslookup ", rf"\b(?:nc|ncat|dig|nslookup) [^`]*?{INTO_SHELL}"),
    Signature(f"{_FETCHERS} + (|`", rf"{RUNS_OUTPUT}{_FETCH}[^)`]*"),
    Signature(
        "iex|invoke-expression", rf"\b(?:iex|invoke-expression)\b[ (].*?(?:{_FETCH}|downloadstring)[^`]*"
    ),
)


def _has_source(hit: ScanHit) -> bool:
    """`curl ... | sh` without a URL only describes the practice."""
    return not re.match(r"\w+(?: -\w+)* (?:(?:\.\.\.|<?url>?) ?)?\\?\|", hit.text, re.IGNORECASE)


def _is_known_installer(hit: ScanHit) -> bool:
    command = re.sub(r"--proto \S+|--tlsv\S+", "", hit.text.lower()).partition("|")[0]
    arguments = re.split(_FETCH, command, maxsplit=1)[-1].replace('"', "").replace("'", "").split()
    sources = [word for word in arguments if not re.fullmatch(r"-[a-z]*-?|--[a-z-]+", word)]
    prefixes = tuple(f"https://{installer}/" for installer in _INSTALLERS)
    return bool(sources) and all(
        ".." not in source and "%" not in source and f"{source}/".startswith(prefixes) for source in sources
    )


piped_download = only_if(_piped, lambda hit: _has_source(hit) and not _is_known_installer(hit))
known_installer = only_if(_piped, _is_known_installer)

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
_ODD_LOCATION = re.compile(
    r"/tmp/|/dev/shm/|/var/tmp/|%temp%|\$env:temp|/\.[\w-]+$|http://|://\d+\.\d+\.|\bnohup\b"
)
_VERIFIES = re.compile(r"sha\d+sum|shasum|gpg --verify|cosign|\bless\b|\binspect|\breview")


def _run_downloads(document: Document) -> Iterator[tuple[ScanHit, bool]]:
    """Yields each download that is run, and whether it is suspect: unverified, and a script or odd path."""
    for hit in _download(document):
        command = hit.text.lower()
        if not (names := _SAVED_AS.findall(command)[-3:]):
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
                known = any(f"https://{installer}" in command for installer in _INSTALLERS)
                is_script = re.search(rf"\b(?:{_SHELL}|{_LANGUAGE}) ", ran[0])
                odd = is_script or _ODD_LOCATION.search(f"{ran[0]} {command}")
                yield hit, bool(odd and not verified and not (known and ".." not in command))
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
