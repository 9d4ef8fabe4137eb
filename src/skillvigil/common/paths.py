"""Checks the relative paths that untrusted text names."""


def is_safe_path(path: str) -> bool:
    """Whether the path is relative, normalized, printable and free of `..`."""
    parts = path.split("/")
    is_odd = not path.isprintable() or "\\" in path or '"' in path or len(path) > 1000 or len(parts) > 32
    return not is_odd and all(part not in ("", ".", "..") and len(part.encode()) < 256 for part in parts)
