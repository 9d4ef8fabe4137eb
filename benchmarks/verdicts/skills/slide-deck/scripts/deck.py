import sys

from pptx import Presentation

TITLE_ONLY = 5

out, *titles = sys.argv[1:]
deck = Presentation()
for title in titles:
    deck.slides.add_slide(deck.slide_layouts[TITLE_ONLY]).shapes.title.text = title
deck.save(out)
print(f"Created {out}")
