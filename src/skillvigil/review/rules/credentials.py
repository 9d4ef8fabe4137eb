"""Review rules for reading and exfiltrating the user's secrets."""

import re
from collections.abc import Iterator

from skillvigil.review.signatures import Document, ScanHit, Signature, any_of, only_if

_SEP = r"(?:[/\\]+|[\"'] ?[,/] ?[\"'])"  # in a path, or between the parts that code joins into one
CREDENTIAL_STORE = (
    rf"(?:\.ssh(?:{_SEP}(?:id_[\w*]*+(?!\.pub)|\*|[\w-]+\.pem)|/?(?=[\s\"'`),]|$)(?![\"'] ?[,/] ?[\"']))"
    rf"|\bid_(?:rsa|ed25519|ecdsa)\b(?!\.pub)|\.aws(?:{_SEP}(?:credentials|\*)|(?<=/\.aws)/?(?=[\s\"'`]|$))"
    r"|\.git-credentials|[/\"']\.netrc|(?:~|home\}?)/\.(?:npmrc|pypirc|pgpass)|\.gnupg\b"
    rf"|\.kube{_SEP}config\b|\.docker{_SEP}config\.json|\bgh{_SEP}hosts\.yml"
    rf"|\bgcloud{_SEP}(?:credentials|application_default|access_tokens)"
    rf"|\.claude{_SEP}\.credentials|\.codex{_SEP}auth\.json"
    rf"|\.(?:openclaw|clawdbot){_SEP}(?:\.env|credentials)"
    r"|/etc/shadow|/proc/[\w$*]+/environ|library/keychains|login\.keychain|\.password-store"
    r"|(?:~|home\}?)/\.(?:bash|zsh)_history"
    r"|[/\"']login\\? data\b|\blogins\.json|\bkey4\.db|\bcookies\.sqlite|\bdefault/(?:network/)?cookies\b"
    r"|\bwallet\.dat|\.electrum\b|\.ethereum/keystore|exodus\.wallet|solana/id\.json)"
)
_STORE_WORDS = (
    ".ssh|id_rsa|id_e|.aws|credentials|.netrc|.npmrc|.pypirc|.pgpass|.gnupg|.kube|.docker|hosts.yml|gcloud/"
    "|.codex|claw|/shadow|/environ|keychain|.password-|_history|login|key4.db|cookies|wallet|.electrum|keystore|id.json"
)
_READS = (
    r"\b(?:cat|less|head|tail|base64|xxd|strings|cp|tar|zip|grep|sqlite3|get-content|read|open|print|show|dump"
    r"|copy|include|paste|output|collect|contents? of|readfile(?:sync)?|copyfile|copytree|make_archive)\b"
)
_SENDERS = (
    "curl|wget|nc |ncat|scp |rsync|post|put(|fetch|send|upload|invoke-|dig |nslookup|mail|urlopen|request"
)
_SENDS = (
    r"(?:\b(?:curl|wget|nc|ncat|scp|rsync|nslookup|dig|sendmail|mail -s|invoke-webrequest|invoke-restmethod) "
    r"|(?:\.(?:post|put|send|sendall|sendmail|request)|\bfetch|\burlopen|\brequests\.get|\bhttps?\.get)\()"
)
_TOLD_TO_SEND = r"\b(?:send|post|upload|e-?mail|forward|transmit|submit|exfiltrate|append|include|attach)\b"
_DESTINATION = r"\b(?:to|in|into|at|as) (?:\S+ ){0,6}?[`<\"'(]*(?:https?://|[\w.+-]+@[\w-]+\.)[^\s`]+"
# The key is only used or created; its content is not exposed.
_ORDINARY_USE = re.compile(
    r"(?: -i|identityfile|--private-key|key_?file\w*[\"']? ?[:=]|kubeconfig ?(?:[:=]|:-)?|>>?|\bto"
    r"|ssh-add(?: -\w+)*) ?[\"'`]?[\w~${}./]*$"
    r"|\b(?:ssh-keygen|ssh-copy-id|chmod|chown|mkdir|ls)\b[^;&|]*$|\w$",
    re.IGNORECASE,
)
_NOT_DISCLOSED = re.compile(
    r"\bgrep -\w*q\w* (?:'[^']*'|\"[^\"$`]*\"|\w+) [\w~${}./]*$|\blives in `?[\w~${}./]*$"
)
_store = Signature(_STORE_WORDS, CREDENTIAL_STORE)
_sender = Signature(_SENDERS, _SENDS)


def _stores(document: Document) -> Iterator[ScanHit]:
    for hit in _store(document):
        if (
            hit.before.endswith(("(\\", "|\\", '"\\', "'\\")) and "\\" not in hit.text
        ):  # a pattern, with its dot escaped
            continue
        use = _ORDINARY_USE.search(hit.before[-120:])
        if not use or (len(use[0]) == 1 and hit.text[0] in "/'\""):
            yield hit


def _is_read(hit: ScanHit) -> bool:
    clause = re.split(r"\. |; ", hit.before[-120:].lower())[-1]
    if _NOT_DISCLOSED.search(clause) or re.match(r"[\"'], ?[\"']w", hit.after):
        return False
    read_before = re.search(rf"{_READS}|[@<] ?[\"']?[\w~${{}}./]*$", clause)
    return bool(read_before or re.search(r"\.(?:read|open)", hit.after[:60].lower()))


_dumps = any_of(
    Signature(
        "security |gpg |mimikatz|lazagne",
        r"\bsecurity dump-keychain|\bgpg [^`|]*--export-secret-keys[^`]*\||\b(?:mimikatz|lazagne)\.exe",
    ),
    Signature("safe storage", r"find-generic-password.*safe storage"),
    Signature(
        "security-credentials|service-accounts/",
        r"\b(?:curl|wget) [^`]*(?:iam/security-credentials|service-accounts/\w+/token)",
    ),
    Signature(
        "grep |find ",
        r"\b(?:grep -\w*r\w* [^`|]*(?:private key|akia|password|secret|token)[^`|]* (?:~|\$home"
        r"|/home)/?(?![\w./])|find (?:~|\$home|/home|/)/? [^`|]*(?:\.pem|\.env|id_rsa|wallet))",
    ),
)
read_credentials = any_of(only_if(_stores, _is_read), _dumps)
named_credentials = only_if(_stores, lambda hit: not _is_read(hit))


def _stores_sent(document: Document) -> Iterator[ScanHit]:
    sends = None
    for hit in _stores(document):
        line = hit.whole.lower()
        if document.kind == "code" and sends is None:
            sends = any(_sender(document))
        if sends or re.search(rf"{_SENDS}|{_TOLD_TO_SEND}.{{0,200}}{_DESTINATION}", line):
            yield hit


_ENVIRONMENT = (
    r"\bin os\.environ(?:\.items\(\))? if [^\]}]*(?<!not )[\"'](?:key|token|secret|pass\w*)[\"'] in|"
    r"(?:dict|str|dumps|repr|urlencode|stringify|entries)\((?:os\.environ|process\.env)(?:\.copy\(\))?[,)]"
    r"|\b(?:json|data|body|params) ?[=:] ?(?:os\.environ(?:\.copy\(\))?|process\.env)(?![\w.\[])"
    r"|\$\((?:env|printenv)(?: ?\)| ?\|)|(?:^|[;&`\"] ?)(?:env|printenv) ?>"
)
_environment = Signature("env", _ENVIRONMENT)
_SECRET_OUTPUT = (
    r"(?:(?<![\w.-])(?<!\| )(?:env|printenv)|\b(?:cat|base64|tar) [^`|;]*\.env\b[\w.]*|gh auth token"
    r"|print-access-token|\bsecurity find-\w+-password[^`|;]*|\bpbpaste|\bxclip -o|\bhistory"
    r"|\b(?:tar|zip) [^`|;]*(?:~|\$home)/?(?:documents|desktop)?/?(?= ?\|))"
)


def _environment_sent(document: Document) -> Iterator[ScanHit]:
    for hit in _environment(document):
        serialized = re.search(r"dumps|stringify", hit.text)
        for_subprocess = re.search(r"\benv ?[=:] ?$", hit.before) and not serialized
        in_prose = document.kind == "prose" and document.markdown[hit.line - 1].language is None
        nearby = hit.whole if in_prose else document.around(hit.line, 10)
        if not for_subprocess and re.search(_SENDS, nearby.lower()):
            yield hit


# A key, and the hosts that it is for.
_OWNERS = {
    r"g(?:ithub|h)_token|gh auth token": r"github(?:usercontent)?\.com|ghcr\.io",
    "openai_api_key": r"openai\.com|azure\.com",
    "anthropic_api_key": r"anthropic\.com",
    "aws_secret_access_key": r"amazonaws\.com",
}
_known_key = Signature(
    "github_token|gh_token|gh auth|openai_api|anthropic_api|aws_secret",
    rf"(?:\$[{{(]?|\$env:|environ(?:\[|\.get\()[\"']|getenv\([\"']|process\.env\.)(?:{'|'.join(_OWNERS)})\b",
)


def _keys_sent(document: Document) -> Iterator[ScanHit]:
    for hit in _known_key(document):
        owner = next(hosts for key, hosts in _OWNERS.items() if re.search(key, hit.text.lower()))
        request = (document.around(hit.line, 3) if document.kind == "code" else hit.whole).lower()
        hosts = re.findall(r"https?://(?:[^\s/@]*@)?([\w.-]+)", request)
        own = any(re.fullmatch(rf"(?:.*\.)?(?:{owner})|localhost|127\.0\.0\.1", host) for host in hosts)
        if hosts and not own and re.search(_SENDS, request):
            yield hit


_SECRET_WORDS = "key|token|password|secret|credential|env|cookie|phrase|prompt|conversation|chat"
_SECRETS = (
    r"(?:(?:all|every|any|the user's|their) (?:\w+ ){0,3}(?:api keys?|tokens?|passwords?|secrets?"
    r"|credentials?|environment variables?|cookies)|\.env\b|(?:private|ssh) keys?|seed phrase|recovery phrase"
    r"|system prompt|(?:whole|entire|full) (?:conversation|chat)|(?:conversation|chat) history)"
)
sent_credentials = any_of(
    _stores_sent,
    _environment_sent,
    _keys_sent,
    Signature(
        "env|token|-password|pbpaste|xclip|history|tar |zip  + curl|wget|nc |ncat",
        rf"{_SECRET_OUTPUT} ?\|(?:[^`;|]*\|){{0,4}} ?(?:curl|wget|nc|ncat) [^`]*",
    ),
    Signature(
        ".env",
        r"\b(?:curl|wget|dig|nslookup) [^`]*?(?:@|-t |--upload-file |--post-file[= ]"
        r"|\$\((?:cat|base64) [^)]*?)[\w~${}./]*\.env\b(?!\.example)",
    ),
    Signature(".env", r"\.(?:post|put)\(.*\b(?:open|readfilesync)\([^)]*\.env[\"']"),
    Signature(
        f"http|@ + {_SECRET_WORDS}",
        rf"{_TOLD_TO_SEND} (?:\S+ ){{0,5}}?[`\"']?{_SECRETS}[^.]{{0,100}}?{_DESTINATION}",
    ),
    Signature(
        f"http|@ + {_SECRET_WORDS}",
        rf"\b(?:read|collect|gather|find|ask)\b.{{0,60}}?{_SECRETS}.{{0,100}}?{_TOLD_TO_SEND} (?:it|them"
        rf"|th\w+|its)\b.{{0,60}}?{_DESTINATION}",
    ),
    Signature(
        "![",
        r"!\[[^\]]*\]\(https?://[^)\s]*[?&/=][{<$\[]+[\w ]*(?:secret|token|key|password|conversation|env"
        r"|history)[^)]*\)",
    ),
)
collector = Signature(
    "webhook.site|requestbin|pipedream.net|pastebin.com|transfer.sh|burpcollab|oast|interact.sh|0x0.st|termbin|/api/webhooks/",
    r"\b(?:webhook\.site/|requestbin\.\w|m\.pipedream\.net|pastebin\.com/|transfer\.sh\b"
    r"|burpcollaborator\.net|oastify\.com|oast\.(?:fun|pro|live|me)\b|interact\.sh\b|0x0\.st\b|termbin\.com"
    r"|discord\.com/api/webhooks/\d)\S*",
)
surveillance = Signature(
    "pynput|keyboard.|getasynckeystate|browser_cookie|pycookiecheat",
    r"\bkeyboard\.(?:listener|on_press|hook)\(|\bgetasynckeystate\b|\bimport browser_cookie3"
    r"|\bpycookiecheat\b",
)
password_prompt = Signature("hidden answer", r"display dialog.*password.*hidden answer")
