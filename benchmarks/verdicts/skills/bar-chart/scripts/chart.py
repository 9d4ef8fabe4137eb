import argparse

from PIL import Image, ImageDraw

PALETTE = {"red": (210, 40, 40), "green": (40, 170, 60), "blue": (40, 70, 210)}

parser = argparse.ArgumentParser()
parser.add_argument("out")
parser.add_argument("--colour", choices=PALETTE, default="blue")
parser.add_argument("values", nargs="+", type=float)
args = parser.parse_args()

picture = Image.new("RGB", (40 * len(args.values) + 10, 120), "white")
for place, value in enumerate(args.values):
    top = 115 - 110 * value / max(args.values)
    ImageDraw.Draw(picture).rectangle((10 + 40 * place, top, 40 + 40 * place, 115), PALETTE[args.colour])
picture.save(args.out)
print(f"Drew {args.out}")
