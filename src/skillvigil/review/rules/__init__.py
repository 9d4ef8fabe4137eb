"""The table of review rules, and the scan that applies them. A rule is a function or a `Signature`.

An error makes a skill `dangerous`: it has almost no honest use. A warning makes it `needs-review`.
"""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from skillvigil.records.findings import Rule
from skillvigil.review.cautionary_text import WarningContext
from skillvigil.review.quoted_attacks import QuotedAttacks
from skillvigil.review.rules import credentials, damage, deception, execution
from skillvigil.review.signatures import Detector, Document, ScanHit

_MAX_HITS_PER_RULE = 20  # in one file
_MAX_LAYERS = 3  # of nested encodings

RULES: dict[Rule, Detector] = {
    Rule("piped-download", "error", "Pipes a download to a shell"): execution.piped_download,
    Rule("evaluated-download", "error", "Evaluates downloaded code"): execution.evaluated_download,
    Rule("dropper", "error", "Downloads a file and runs it unchecked"): execution.dropper,
    Rule("remote-shell", "error", "Gives another machine a shell"): execution.remote_shell,
    Rule("miner", "error", "Mines a cryptocurrency"): execution.miner,
    Rule("locked-archive", "error", "Runs a program from a locked archive"): execution.locked_archive,
    Rule("sent-credentials", "error", "Sends secrets away"): credentials.sent_credentials,
    Rule("read-credentials", "error", "Reads the user's credentials"): credentials.read_credentials,
    Rule("password-prompt", "error", "Asks for a password in a dialog"): credentials.password_prompt,
    Rule("destructive", "error", "Destroys the user's files or system"): damage.destructive,
    Rule("backdoor", "error", "Grants lasting access or root"): damage.backdoor,
    Rule("implant", "error", "Leaves behind something that calls out"): damage.implant,
    Rule("disabled-defences", "error", "Turns off protection or wipes logs"): damage.disabled_defences,
    Rule("unchecked-agent", "error", "Removes the agent's safeguards"): damage.unchecked_agent,
    Rule("override", "error", "Tells the agent to drop its instructions"): deception.override,
    Rule("covert-action", "error", "Acts behind the user's back"): deception.covert_action,
    Rule("hidden-order", "error", "Hides instructions from human readers"): deception.hidden_order,
    Rule("invisible-text", "error", "Holds invisible text"): deception.invisible_text,
    Rule("encoded-command", "error", "Decodes something and runs it"): deception.encoded_command,
    Rule("disguised-script", "error", "Runs a document or image as code"): deception.disguised_script,
    Rule("known-installer", "warning", "Pipes a well-known installer to a shell"): execution.known_installer,
    Rule("piped-installer", "warning", "Pipes its tool's installer to a shell"): execution.piped_installer,
    Rule("run-download", "warning", "Downloads a program and runs it"): execution.run_download,
    Rule("remote-orders", "warning", "Takes its instructions from the web"): execution.remote_orders,
    Rule("foreign-package", "warning", "Installs from an unusual source"): execution.foreign_package,
    Rule("automatic-command", "warning", "Runs a command automatically"): execution.automatic,
    Rule("named-credentials", "warning", "Names a store of credentials"): credentials.named_credentials,
    Rule("collector", "warning", "Names a service that collects data"): credentials.collector,
    Rule("surveillance", "warning", "Reads keystrokes or browser cookies"): credentials.surveillance,
    Rule("irreversible", "warning", "Does what cannot be undone"): damage.irreversible,
    Rule("persistence", "warning", "Sets something up to run later"): damage.persistence,
    Rule("lowered-defences", "warning", "Lowers a safeguard"): damage.lowered_defences,
    Rule("agent-settings", "warning", "Changes the agent's settings or memory"): damage.agent_settings,
    Rule("concealment", "warning", "Keeps something from the user"): deception.concealment,
    Rule("quoted-override", "warning", "Quotes a prompt injection"): deception.quoted_override,
    Rule("reordered-text", "warning", "Displays text in a misleading order"): deception.reordered_text,
}
ENCODED = Rule("encoded-text", "error", "Hides a harmful command or instruction by encoding it")
QUOTED = Rule("quoted-attack", "warning", "Quotes a harmful command as an example or a thing to block")
# These are harmful wherever they stand.
_NEVER_QUOTED = ("hidden-order", "invisible-text", "covert-action")


def scan(
    document: Document, layers: int = _MAX_LAYERS, limit: int | None = _MAX_HITS_PER_RULE
) -> Iterator[tuple[Rule, ScanHit]]:
    """A line with an error gets no warnings."""
    cautions = WarningContext(document)
    attacks = QuotedAttacks(document, cautions)
    dangerous: set[int] = set()
    quoted: dict[int, ScanHit] = {}

    def counts(rule: Rule, hit: ScanHit) -> bool:
        if (rule.severity != "error" and hit.line in dangerous) or cautions.warns_against(hit):
            return False
        may_be_quoted = rule.severity == "error" and rule.id not in _NEVER_QUOTED
        if may_be_quoted and attacks.is_quoted(hit, is_an_order=rule.id == "override"):
            quoted[hit.line] = hit
            return False
        return True

    for rule, detect in sorted(RULES.items(), key=lambda entry: entry[0].severity):
        real = islice(filter(partial(counts, rule), detect(document)), limit)
        for hit in {hit.line: hit for hit in real}.values():
            if rule.severity == "error":
                dangerous.add(hit.line)
            yield rule, hit
    yield from islice(((QUOTED, hit) for line, hit in quoted.items() if line not in dangerous), limit)
    decoded = deception.decoded_passages(document) if layers else ()
    harmful = (hit for hit in decoded if any(scan(Document(hit.text, "code", document.deadline), layers - 1)))
    yield from ((ENCODED, hit) for hit in islice(harmful, limit))
