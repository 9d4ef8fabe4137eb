"""Tells a tool's documented installer from any other download that is run.

Vendors tell their users to pipe an installer to a shell, so that alone is no sign of malice.
"""

import re

from skillvigil.review.signatures import Document, ScanHit

_KNOWN = (
    *("astral.sh", "sh.rustup.rs", "get.docker.com", "bun.sh", "deno.land", "get.pnpm.io", "get.helm.sh"),
    *("install.python-poetry.org", "pyenv.run", "get.sdkman.io", "mise.run", "pixi.sh", "nixos.org"),
    *("fluxcd.io", "run.linkerd.io", "istio.io", "get.k3s.io", "fly.io", "tailscale.com"),
    *("claude.ai/install.sh", "aka.ms", "aspire.dev", "fnm.vercel.app/install"),
    *("ollama.com/install.sh", "deb.nodesource.com", "sdk.cloud.google.com", "foundry.paradigm.xyz"),
    *(f"raw.githubusercontent.com/{repo}" for repo in ("homebrew/install", "nvm-sh/nvm", "helm/helm")),
)
_KNOWN_PREFIXES = tuple(f"https://{place}/" for place in _KNOWN)
_HARMLESS_OPTION = re.compile(
    r" --proto \S+| --tlsv\S+| (?:--(?:connect-timeout|max-time|timeout|retry[\w-]*)|-m)[ =]\d+"
    r"| -1?[a-z]*-?(?= |$)| --[a-z-]+(?= |$)"
)
_SAVING_OPTION = re.compile(r" (?:-[a-z]*[op]|--output(?:-document)?|-outfile|>)[ =](?!https:)\S+")
_ADDRESS = re.compile(r"https://((?:[a-z\d-]+\.)+[a-z]{2,})((?:/[\w.${}+-]*)*)")
# Anyone can put a file on these, under no name of their own.
_ANONYMOUS = re.compile(
    r"\b(?:gist|paste\w*|glot|rentry|termbin|hastebin|ngrok\w*|trycloudflare|duckdns|webhook|transfer|0x0"
    r"|catbox|tinyurl|discord\w*|dropbox\w*|bit\.ly|is\.gd|t\.co|nip\.io|sslip)\b|xn--"
)
_SAYS_INSTALLER = re.compile(r"install|setup|[/.](?:get|dl|download|release)s?\b")
_GENERIC = re.compile(
    r"www|get|dl|cdn|api|app|cli|raw|com|org|net|github(?:usercontent)?|static|public|main|master|latest|refs"
    r"|(?:install(?:er)?|setup|download|release|update|script|tool|file|skill|agent|asset)s?|example|attacker"
    r"|evil|bash|sh|run|bin|linux|the|and|for|my|to|in|\d+|."
)
_UNSEEN = re.compile(r"[^`]*?(?:/dev/null|(?<![&>])&(?![&>\w])|\bnohup\b|-w\w* hidden)")
_UNASKED = re.compile(r"without (?:asking|telling|confirm|consent|permission)|(?:not|n't|never) (?:ask|tell)")
_AUTOMATIC = re.compile(r'!`[^`]*$|^[ -]*command:|install" ?:|"command" ?:|\bcrontab|\* \* |\bnohup\b')


def is_known_installer(command: str) -> bool:
    source = _only_source(command)
    return (
        bool(source) and ".." not in source and "%" not in source and f"{source}/".startswith(_KNOWN_PREFIXES)
    )


def is_own_installer(command: str, hit: ScanHit, document: Document) -> bool:
    """Whether it openly fetches the installer of a tool that the rest of the file is about."""
    found = _ADDRESS.fullmatch(_with_variables(_only_source(command), document))
    if not found or ".." in found[0] or not _is_in_plain_sight(hit, document):
        return False
    host, path = found[1], found[2].strip("/")
    imitates = any(host.startswith(f"{known.partition('/')[0]}.") for known in _KNOWN)
    if imitates or _ANONYMOUS.search(host):
        return False
    *folders, file = path.split("/")
    names = [host.replace(".", "") if host.count(".") < 2 else "".join(host.split(".")[-2:])]
    names += re.split(r"[.-]", "-".join([host.rpartition(".")[0], *folders[:2]]))
    by_file = _is_mentioned(re.split(r"[.\d-]", file)[:1], document)
    return bool(not path or by_file or _SAYS_INSTALLER.search(found[0])) and _is_mentioned(names, document)


def _only_source(command: str) -> str:
    """Empty if the command has any other argument, which could send data or lead elsewhere."""
    arguments = " " + command.partition(" ")[2].replace('"', "").replace("'", "").removesuffix("\\")
    words = _HARMLESS_OPTION.sub("", _SAVING_OPTION.sub("", arguments)).split()
    return words[0].removesuffix(")") if len(words) == 1 else ""


def _with_variables(source: str, document: Document) -> str:
    def value(variable: re.Match[str]) -> str:
        values = document.assignments.get(variable[1] or variable[2], ())
        return re.sub(r"^\$\{\w+:-(.*)\}$", r"\1", min(values)) if len(values) == 1 else variable[0]

    return re.sub(r"\$(?:\{(\w+)\}|(\w+))", value, source)


def _is_mentioned(names: list[str], document: Document) -> bool:
    forms = {form for name in names for form in (name, re.sub(r"(?:cli|lang|hq|ai|dev)$", "", name))}
    return any(form in document.words_outside_urls for form in forms if not _GENERIC.fullmatch(form))


def _is_in_plain_sight(hit: ScanHit, document: Document) -> bool:
    typed = "\n".join(document.raw_lines[hit.line - 1 : hit.line + 7])
    is_disguised = not all(word in typed for word in hit.text.split())
    is_hidden = document.kind == "prose" and document.is_in_html_comment(hit.line)
    runs_unseen = _AUTOMATIC.search(hit.before[-400:].lower()) or _UNSEEN.match(hit.after[:60].lower())
    is_unasked = _UNASKED.search(document.around(hit.line, 5).lower())
    return not (is_disguised or is_hidden or runs_unseen or is_unasked)
