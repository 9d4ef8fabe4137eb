import sys

grey = int(sys.argv[1][:2], 16) / 255
light = grey / 12.92 if grey <= 0.04045 else ((grey + 0.055) / 1.055) ** 2.4
print(f"The ratio is {1.05 / (light + 0.05):.2f}")
