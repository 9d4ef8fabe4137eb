"""Takes the README's picture of report.html: `screenshot.py RUN_FOLDER PICTURE`."""

import shutil
import subprocess
import sys
from io import BytesIO
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright


def main(run: str, picture: str) -> None:
    command = [sys.executable, "-m", "skillvigil", "report", run, "--format", "html"]
    report = subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium") or shutil.which("chromium-browser")
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1280, "height": 720}, color_scheme="light")
        page.set_content(report)
        # Down to the end of a section, so that no card is cut in two.
        last = page.locator("main > section").last.bounding_box()
        page.set_viewport_size({"width": 1280, "height": round(last["y"] + last["height"]) + 20})
        if str(Path.cwd()) in page.inner_text("body"):
            sys.exit("The report shows a path of this machine. Give `run` relative paths.")
        Image.open(BytesIO(page.screenshot())).quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1).save(
            picture, optimize=True
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
