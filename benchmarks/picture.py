"""Take a picture of the first screen of a stored run's HTML report.

python -m benchmarks.picture RUN [--out docs/report.png] [--size 1280x800] [--dark]
"""

import argparse

from mullover.api import archive
from mullover.report import html
from tests.support.sample_runs import chromium


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("run")
    parser.add_argument("--out", default="docs/report.png")
    parser.add_argument("--size", default="1280x800")
    parser.add_argument("--dark", action="store_true")
    arguments = parser.parse_args()

    width, height = map(int, arguments.size.split("x"))
    report = html.page(archive.run_view(arguments.run))
    with chromium() as browser:
        page = browser.new_page(
            viewport={"width": width, "height": height},
            color_scheme="dark" if arguments.dark else "light",
        )
        page.set_content(report)
        page.screenshot(path=arguments.out)


if __name__ == "__main__":
    main()
