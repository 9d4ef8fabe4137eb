"""Print the WCAG 2 contrast ratio of two hex colors."""

import argparse
import math
import re


def luminance(color: str) -> float:
    digits = color.removeprefix("#")
    if not re.fullmatch(r"([0-9a-fA-F]{3}){1,2}", digits):
        raise argparse.ArgumentTypeError(f"{color} is not a hex color")
    if len(digits) == 3:
        digits = "".join(digit * 2 for digit in digits)
    channels = [byte / 255 for byte in bytes.fromhex(digits)]
    red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("colors", type=luminance, nargs=2)
    darker, lighter = sorted(parser.parse_args().colors)
    ratio = (lighter + 0.05) / (darker + 0.05)
    level = "meets AAA" if ratio >= 7 else "meets AA" if ratio >= 4.5 else "fails AA"
    # WCAG does not round up: 4.499 is not 4.5.
    print(f"Contrast {math.floor(ratio * 100) / 100:.2f}:1, {level} for body text")
