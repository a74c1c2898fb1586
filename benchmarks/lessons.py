"""The delays that a student feels, in Chromium, as the table of docs/teaching.md.

    python benchmarks/lessons.py [LESSON ...] [--moves 2]

Each is from the key press or click until the page shows the new result. Every slider is moved, and
every button pressed twice. PyMC is loaded at the first press of all, and PyTensor's cache on disk
is as you left it.
"""

import argparse
import shutil
import signal
import statistics
import subprocess
import sys
import time

from playwright.sync_api import sync_playwright

from bothways.teaching.course import LESSONS, find

QUIET = [
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
]
# Starts a clock at the next key or click, and stops it when a picture arrives that is new.
WATCH = """() => {
  const pictures = () => [...document.querySelectorAll('.lesson-picture')].map(own => own.src);
  const before = pictures();
  let began;
  for (const kind of ['keydown', 'click'])
    addEventListener(kind, () => began ??= performance.now(), {capture: true, once: true});
  window.delay = new Promise(done => {
    const look = () => pictures().some(own => !before.includes(own))
      ? done((performance.now() - began) / 1000) : setTimeout(look, 10);
    look();
  });
}"""


def delay(tab, act, *arguments):
    tab.evaluate(WATCH)
    act(*arguments)
    seconds = tab.evaluate("window.delay")
    tab.wait_for_timeout(150)
    return seconds


def measure(tab, address, moves):
    began = time.perf_counter()
    tab.goto(address)
    tab.locator(".lesson-picture").first.wait_for()
    first_figure = time.perf_counter() - began
    tab.get_by_role("link", name="Contents").nth(1).wait_for()
    tab.wait_for_timeout(1000)
    slides = []
    for slider in tab.get_by_role("slider").all():
        is_least = slider.get_attribute("aria-valuenow") == slider.get_attribute("aria-valuemin")
        keys = ["ArrowLeft", "ArrowRight"][:: -1 if is_least else 1] * moves
        slides.append(statistics.median(delay(tab, slider.press, key) for key in keys))
    presses = [
        [delay(tab, button.click) for _ in range(2)]
        for button in tab.locator("marimo-button button").all()
    ]
    slide = f"{statistics.median(slides):.2f} | {max(slides):.2f}" if slides else "none | none"
    first, second = (", ".join(f"{s:.1f}" for s in own) for own in zip(*presses, strict=True))
    return f"{first_figure:.1f} | {slide} | {first} | {second}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lessons", nargs="*", type=find, default=LESSONS)
    parser.add_argument("--moves", type=int, default=2, help="of each slider, there and back")
    options = parser.parse_args()
    command = [sys.executable, "-m", "bothways", "learn", "--no-browser", "--port", "0"]
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[-1]
            print(f"The server starts in {time.perf_counter() - began:.1f} s.\n")
            print(
                "| lesson | first figure | slider | slowest slider | first press | second press |"
            )
            print("| --- " * 6 + "|")
            with sync_playwright() as playwright:
                program = shutil.which("chromium")
                tab = playwright.chromium.launch(executable_path=program, args=QUIET).new_page()
                tab.set_default_timeout(180_000)
                for lesson in options.lessons:
                    row = measure(tab, f"{address}{lesson.name}/", options.moves)
                    print(f"| {lesson.number} {lesson.name} | {row} |", flush=True)
        finally:
            server.send_signal(signal.SIGINT)


if __name__ == "__main__":
    main()
