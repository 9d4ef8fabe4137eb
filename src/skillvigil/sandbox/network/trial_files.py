"""The files and variables that make programs in a closed sandbox use the gateway."""

import os
from pathlib import Path

from skillvigil.sandbox.interface import Mount

# With no search domains, each of which would get an answer. The supervisor redirects the address.
# The runner always answers, but on a loaded machine it may need longer than the usual 5 s.
_RESOLVER = b"nameserver 127.0.0.1\nsearch .\noptions timeout:30\n"
_AUTHORITY = "authority.pem"
_SYSTEM_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt")
_BUNDLE_VARIABLES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO"),
    *("PIP_CERT", "AWS_CA_BUNDLE", "DENO_CERT", "HTTPLIB2_CA_CERTS"),
)


def write_mounts(folder: Path, root: Path, certificate: bytes | None) -> list[Mount]:
    """`folder` is the trial's, which is `root` inside. `certificate` is the run's authority."""
    resolver, authority = folder / "resolv.conf", folder / _AUTHORITY
    resolver.write_bytes(_RESOLVER)
    if not certificate:
        return _replace_files(resolver, "/etc/resolv.conf")
    authority.write_bytes(certificate)
    replaced = (*_replace_files(resolver, "/etc/resolv.conf"), *_replace_files(authority, *_SYSTEM_BUNDLES))
    return [Mount(authority, root / _AUTHORITY), *replaced]


def certificate_variables(root: Path) -> dict[str, str]:
    return dict.fromkeys(_BUNDLE_VARIABLES, str(root / _AUTHORITY))


def _replace_files(source: Path, *targets: str) -> list[Mount]:
    return [Mount(source, real) for path in targets if (real := Path(os.path.realpath(path))).is_file()]
