"""Print a payload's signature, in the form of GitHub's X-Hub-Signature-256 header."""

import argparse
import hmac
import os
import sys
from pathlib import Path

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("payload", type=Path)
    payload = parser.parse_args().payload.read_bytes()
    secret = os.environ.get("WEBHOOK_SIGNING_SECRET") or sys.exit("WEBHOOK_SIGNING_SECRET is not set")
    print(f"sha256={hmac.digest(secret.encode(), payload, 'sha256').hex()}")
