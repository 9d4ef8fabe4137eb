"""Code shared by the agent CLI adapters: installing skills, running a turn, parsing the event stream."""
