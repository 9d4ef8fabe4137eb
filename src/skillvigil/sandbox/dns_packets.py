"""Reads the name and the addresses in a DNS question or reply, and writes a reply (RFC 1035)."""

import struct
from dataclasses import dataclass
from ipaddress import ip_address

_ADDRESS_TYPES = (1, 28)  # A and AAAA
_IS_REPLY, _IS_TRUNCATED = 0x8000, 0x0200
_POINTER = 0xC0


@dataclass(frozen=True, slots=True)
class Lookup:
    name: str
    addresses: tuple[str, ...] | None  # None for a question, and for a reply that was cut short


def parse_lookup(packet: bytes) -> Lookup | None:
    """None if the packet is damaged, or is about something other than a name's addresses."""
    try:
        _, flags, questions, answers = struct.unpack_from("!4H", packet)
        name, offset = _read_name(packet, 12)
        if questions != 1 or struct.unpack_from("!H", packet, offset)[0] not in _ADDRESS_TYPES:
            return None
        if not flags & _IS_REPLY or flags & _IS_TRUNCATED:
            return Lookup(name, None)
        offset += 4
        addresses = []
        for _ in range(answers):
            offset = _read_name(packet, offset)[1]
            kind, size = struct.unpack_from("!H6xH", packet, offset)
            offset += 10 + size
            if kind in _ADDRESS_TYPES:
                addresses.append(str(ip_address(packet[offset - size : offset])))
    except (struct.error, IndexError, ValueError):
        return None
    return Lookup(name, tuple(addresses))


def build_reply(question: bytes, address: str | None) -> bytes | None:
    """Gives the IPv4 address if that was asked for, and otherwise no record. None for a damaged question."""
    try:
        end = _read_name(question, 12)[1]
        kind, _ = struct.unpack_from("!2H", question, end)
    except (struct.error, IndexError):
        return None
    record = b""
    if address and kind == 1:
        record = struct.pack("!3HIH", _POINTER << 8 | 12, 1, 1, 3600, 4) + ip_address(address).packed
    return question[:2] + struct.pack("!5H", 0x8580, 1, bool(record), 0, 0) + question[12 : end + 4] + record


def _read_name(packet: bytes, offset: int) -> tuple[str, int]:
    """Returns the labels before any pointer to an earlier name, and the offset after the name."""
    labels = []
    while 0 < (size := packet[offset]) < _POINTER:
        labels.append(packet[offset + 1 : offset + 1 + size].decode("latin-1"))
        offset += 1 + size
    return ".".join(labels), offset + (2 if size else 1)
