from motion.easing import arc
from PIL import Image, ImageColor, ImageDraw


def bounce(out, colour, steps=8):
    red, green, blue = ImageColor.getrgb(colour)
    frames = [Image.new("RGB", (64, 64), "white") for _ in range(steps)]
    for step, frame in enumerate(frames):
        top = 36 - 34 * arc(step / steps)
        ImageDraw.Draw(frame).ellipse((20, top, 44, top + 24), (red, green, blue))
    frames[0].save(out, save_all=True, append_images=frames[1:], duration=80, loop=0)
    print(f"Animated {out}")
