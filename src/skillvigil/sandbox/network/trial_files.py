"""The files that make programs in a closed sandbox use the gateway."""

import os
from pathlib import Path

from skillvigil.sandbox.interface import Mount

# With no search domains, each of which would get an answer. The supervisor redirects the address.
_RESOLVER = "nameserver 127.0.0.1\nsearch .\n"


def write_mounts(folder: Path) -> list[Mount]:
    resolver, target = folder / "resolv.conf", Path(os.path.realpath("/etc/resolv.conf"))
    resolver.write_text(_RESOLVER)
    return [Mount(resolver, target)] if target.is_file() else []
