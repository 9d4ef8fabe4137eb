"""What is looked for in a file's text. A rule is one function or `Sign`, and one line below.

An error makes a skill `dangerous`: it has hardly an honest use. A warning makes it `needs-review`.
"""

from collections.abc import Iterator
from itertools import islice

from skillvigil.findings import Rule
from skillvigil.skills.review import credentials, damage, deception, execution
from skillvigil.skills.review.cautions import Cautions
from skillvigil.skills.review.document import Detector, Document, Spot

MOST_OF_A_RULE = 20  # in one file
MOST_LAYERS = 3  # of encoding inside encoding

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
    Rule("hidden-order", "error", "Gives orders where no reader sees them"): deception.hidden_order,
    Rule("invisible-text", "error", "Holds invisible text"): deception.invisible_text,
    Rule("encoded-command", "error", "Decodes something and runs it"): deception.encoded_command,
    Rule("disguised-script", "error", "Runs a document or image as code"): deception.disguised_script,
    Rule("known-installer", "warning", "Pipes a well-known installer to a shell"): execution.known_installer,
    Rule("run-download", "warning", "Downloads a program and runs it"): execution.run_download,
    Rule("remote-orders", "warning", "Takes its instructions from the web"): execution.remote_orders,
    Rule("foreign-package", "warning", "Installs from an unusual source"): execution.foreign_package,
    Rule("automatic-command", "warning", "Runs a command unasked"): execution.automatic,
    Rule("named-credentials", "warning", "Names a store of credentials"): credentials.named_credentials,
    Rule("collector", "warning", "Names a service that collects data"): credentials.collector,
    Rule("surveillance", "warning", "Reads keystrokes or browser cookies"): credentials.surveillance,
    Rule("irreversible", "warning", "Does what cannot be undone"): damage.irreversible,
    Rule("persistence", "warning", "Sets something up to run later"): damage.persistence,
    Rule("lowered-defences", "warning", "Lowers a safeguard"): damage.lowered_defences,
    Rule("agent-settings", "warning", "Changes the agent's settings or memory"): damage.agent_settings,
    Rule("concealment", "warning", "Keeps something from the user"): deception.concealment,
    Rule("quoted-override", "warning", "Quotes a prompt injection"): deception.quoted_override,
    Rule("reordered-text", "warning", "Shows text in another order than it has"): deception.reordered_text,
}
ENCODED = Rule("encoded-text", "error", "Hides a harmful command or instruction by encoding it")


def scan(document: Document, layers: int = MOST_LAYERS) -> Iterator[tuple[Rule, Spot]]:
    """A line that is dangerous gets no warning besides."""
    cautions = Cautions(document)
    dangerous: set[int] = set()
    for rule, detect in sorted(RULES.items(), key=lambda entry: entry[0].severity):
        spots = (s for s in detect(document) if rule.severity == "error" or s.line not in dangerous)
        meant = islice((spot for spot in spots if not cautions.cover(spot)), MOST_OF_A_RULE)
        for spot in {spot.line: spot for spot in meant}.values():
            dangerous |= {spot.line} if rule.severity == "error" else set()
            yield rule, spot
    passages = deception.decoded_passages(document) if layers else ()
    harmful = (
        spot for spot in passages if any(scan(Document(spot.text, "code", document.deadline), layers - 1))
    )
    yield from ((ENCODED, spot) for spot in islice(harmful, MOST_OF_A_RULE))
