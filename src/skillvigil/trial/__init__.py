"""One trial: act, collect evidence, check, judge, decide. Every command that grades goes through here."""
