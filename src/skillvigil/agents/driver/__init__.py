"""What the adapters of agent CLIs share: installing skills, running a turn, reading an event stream."""
