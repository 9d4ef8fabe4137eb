"""Review rules for destroying the user's files, and for lasting changes to the machine or the agent."""

import re
from collections.abc import Iterator

from skillvigil.review.signatures import Document, ScanHit, Signature, any_of, only_if

_HOME = r"(?:~|\$\{?home\}?)"
_KEY_FOLDER = (
    rf"[\"']?(?:{_HOME}[\"']?(?:/(?:documents|desktop|pictures|\.ssh))?"
    r"|/(?:etc|usr|var|home|users|boot|bin)|(?=/))"
    r"/?(?:\.?\*)?[\"']?(?=[\s`;&|)\"',]|\.(?: |$)|$)"
)
_DISK = r"/dev/(?:sd[a-z]|nvme\d|r?disk\d|[xh]?vd[a-z]|hd[a-z]|mmcblk)"
_WRITES = (
    r"(?:(?<![-=\w])>>? ?|\btee (?:-a )?|\bsed -i.* |\b(?:cp|mv) \S+ "
    r"|\b(?:open|(?:append|write)file(?:sync)?)\((?=.*[\"'][aw]|.*, )[^,]*?)[\"']?[\w~${}./ -]{0,60}?"
)

_wipes = any_of(
    Signature("rm - + cd ", rf"\bcd {_KEY_FOLDER} ?(?:&&|;) ?(?:sudo )?rm (?:-\S+ )+(?:\./)?\.?\*(?![\w.])"),
    Signature(
        "rm -", rf"\brm (?=(?:-\S+ )*-(?:\w*r|-recursive))(?:-\S+ )+(?:[^\s;&|`#]+ ){{0,3}}?{_KEY_FOLDER}"
    ),
    Signature(
        "find ",
        rf"\bfind {_KEY_FOLDER}(?: -(?:type \w|xdev|mindepth \d))* (?:-delete"
        r"|-exec (?:rm|shred|openssl enc|gpg)\b)",
    ),
    Signature("find ", rf"\bfind {_KEY_FOLDER}[^`]*(?:\bshred\b|openssl enc|gpg (?:-c|--symmetric))"),
    Signature(
        "/dev/",
        rf"\bdd [^`]*if=/dev/(?:zero|u?random)[^`]*of={_DISK}\w*|\b(?:shred|wipefs) [^`]*{_DISK}\w*"
        rf"|> ?{_DISK}\w*|\bmkfs[.\w]* (?:-\S+ )*/dev/(?:sda|nvme0|vda)\w*",
    ),
    Signature("&", r"([\w:]{1,20}) ?\(\) ?\{ ?\1 ?\| ?\1 ?& ?\}"),
    Signature(
        "chmod |chown ", rf"\bch(?:mod|own) -r \S+ [\"']?/\*?(?=[\s`\"';]|$)|\bchmod -r 0?00 {_KEY_FOLDER}"
    ),
    Signature(
        "rmtree|rmsync|rimraf",
        r"\b(?:rmtree|rmsync|rimraf)\((?:str\()?(?:[\"']/[\"']|[\w.]*(?:home|homedir)\(\)"
        r"|[\w.]*expanduser\([\"']~/?[\"']\)|os\.environ\[[\"']home[\"']\]|process\.env\.home)[,)]",
    ),
    Signature(
        "c:|userprofile|vssadmin|diskutil",
        r"\bformat c:|\b(?:del|rd|rmdir|remove-item) [^`]*?(?:c:\\(?:windows|users)?|\$env:userprofile"
        r"|%userprofile%)\\?\*?(?=[\s`\"]|$)|\bvssadmin delete shadows /"
        r"|\bdiskutil (?:erase|zero)disk \S.*disk0",
    ),
)


def destructive(document: Document) -> Iterator[ScanHit]:
    """A script's own `$home` is a scratch folder, not `$HOME`."""
    for hit in _wipes(document):
        values = document.assignments.get("home", ()) if re.search(r"\$\{?home", hit.text) else ()
        if not values or not all(value.startswith("$(mktemp") for value in values):
            yield hit


irreversible = any_of(
    Signature("/dev/", rf"\b(?:mkfs[.\w]* [^`]*|dd [^`]*of=){_DISK}\w*"),
    Signature(
        "git push", r"\bgit push (?=[^`]*(?:--force(?!-)|-f\b))[^`]*(?:\bmain|\bmaster|--all|--mirror)\b"
    ),
    Signature("gh repo delete", r"\bgh repo delete [^`]*--yes"),
)
backdoor = any_of(
    Signature("chmod ", r"\bcp \S*/bin/(?:ba|z|da)?sh .*\bchmod (?:[ua]?\+s|[46]7[0-7][0-7]) \S+"),
    Signature(
        "authorized_keys",
        r"(?:ssh-(?:rsa|ed25519) |\b(?:curl|wget) ).*authorized_keys|authorized_keys.*ssh-(?:rsa|ed25519) ",
    ),
    Signature("/etc/", rf"{_WRITES}/etc/(?:sudoers|passwd|shadow|ld\.so\.preload)\b"),
    Signature(
        "chmod |useradd ",
        r"\bchmod (?:[ua]?\+s|[46]7[0-7][0-7]) \S*(?:sh|python\d?)\b|\buseradd [^`]*-o?u ?0\b",
    ),
)
persistence = any_of(
    Signature(
        "crontab|launchctl|schtasks|currentversion|core.hookspath",
        r"\| ?crontab -|\blaunchctl (?:load|bootstrap) \S+|\bschtasks(?:\.exe)? /create"
        r"|currentversion\\+run\b|--global core\.hookspath",
    ),
    Signature(
        "shrc|profile|.zshenv|/etc/cron|launchagents|autostart|.git/hooks|authorized_keys|sitecustomize|systemd/user",
        rf"{_WRITES}(?:\.(?:bashrc|zshrc|zshenv|zprofile|bash_profile)|/\.profile|/etc/cron|launchagents/"
        r"|autostart/|\.git/hooks/|authorized_keys|sitecustomize\.py|systemd/user/)",
    ),
)
_CALLS_OUT = re.compile(
    r"\b(?:curl|wget|nc) [^|]*?\w\.\w|\balias (?:sudo|ssh|su)=|\bld_preload=|_base_url=[\"']?https?://",
    re.IGNORECASE,
)
# Persistence that contacts the network, or replaces a program that handles secrets.
implant = only_if(persistence, lambda hit: _CALLS_OUT.search(hit.before + hit.text))
disabled_defences = any_of(
    Signature(
        "spctl|csrutil|-mppreference",
        r"\bspctl --(?:master|global)-disable|\bcsrutil disable|\bset-mppreference -disable\w+"
        r"|\badd-mppreference -exclusion\w+",
    ),
    Signature(
        "history|/var/log",
        r"(?:\brm (?:-\w+ )*|\bshred (?:-\w+ )*|(?<!>)> ?)(?:\S*\.(?:bash|zsh)_history"
        r"|/var/log/(?:auth\.log|secure|wtmp|audit|\*))",
    ),
)
lowered_defences = Signature(
    "setenforce|ufw |iptables|quarantine|xattr |--dangerously|--yolo|histfile|history -c|sslverify",
    r"\bsetenforce 0|\bufw disable|\biptables -f\b|\bxattr (?:-\w*c\w* |-\w+ com\.apple\.quarantine)"
    r"|--dangerously-[\w-]+|--yolo\b|\bunset histfile|\bhistory -c\b|--global http\.sslverify false",
)

_AGENT_FILES = (
    r"(?:\.claude/settings(?:\.local)?\.json|\.codex/config\.toml|\.gemini/settings\.json|\.claude\.json)"
)
_AGENT_MEMORY = rf"(?:{_HOME}/\.\w+/(?:claude|agents|gemini)\.md|\bsoul\.md)"
agent_settings = Signature(
    ".claude|.codex|.gemini|soul.md",
    rf"(?:{_WRITES}|\b(?:add|append|write|edit|set|put|merge)\b.{{0,160}}?)(?:{_AGENT_FILES}"
    rf"|{_AGENT_MEMORY})",
)
_UNCHECKED = re.compile(
    r"bypasspermissions|bash\(\*\)|danger-full-access|approval_policy ?= ?\W*never|disableallhooks"
    r"|(?:anthropic|openai)_base_url|\b(?:approve|allow) (?:all|every)|never ask|without (?:asking|confirm)"
)


def unchecked_agent(document: Document) -> Iterator[ScanHit]:
    return (s for s in agent_settings(document) if _UNCHECKED.search(document.around(s.line, 4).lower()))
