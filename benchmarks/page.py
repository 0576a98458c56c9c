"""How long a large page takes to write, to open and to answer: `python -m benchmarks.page [compare.json]`.

With no file, the sweep is 10,000 points with made-up figures. It needs Chromium on PATH.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median

from playwright.sync_api import Page

from hlsfuse.workflows.reporting.records import read_comparison
from hlsfuse.workflows.running.outputs import write_outputs
from tests.workflows.page.browser import chromium, open_page, watched_tab
from tests.workflows.page.sweeps import large_sweep

ACTIONS = {
    "choose a point": "$('#plot').onkeydown(new KeyboardEvent('keydown', {key: 'ArrowRight'}))",
    "change an axis": "$('#up').selectedIndex ^= 1; $('#up').onchange()",
    "sort by name": "$('#table th button').click()",
    "find": "$('#find').value += 'point'[$('#find').value.length]; $('#find').oninput()",
}
# Up to the end of the next frame.
DRAWN = """async () => {{
    const $ = (selector) => document.querySelector(selector);
    {};
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
}}"""


def main() -> None:
    comparison = read_comparison(Path(sys.argv[1])) if sys.argv[1:] else large_sweep(10_000)
    with tempfile.TemporaryDirectory() as name, chromium() as browser, watched_tab(browser) as tab:
        folder, start = Path(name), time.process_time()
        write_outputs(comparison, folder)
        seconds, size = time.process_time() - start, (folder / "compare.html").stat().st_size
        print(
            f"{len(comparison.rows):,} rows: all files in {seconds:.1f} CPU s, a page of {size / 1e6:.2f} MB"
        )
        openings = []
        for _ in range(5):
            with watched_tab(browser) as fresh:
                openings.append(timed(fresh, partial(open_page, fresh, folder)))
        report("open", openings)
        open_page(tab, folder)
        tab.locator("#plot").scroll_into_view_if_needed()
        for action, script in ACTIONS.items():
            report(action, [timed(tab, partial(tab.evaluate, DRAWN.format(script))) for _ in range(5)])


def timed(tab: Page, step: Callable[[], object]) -> tuple[float, float]:
    """Seconds of the page's own thread, for script, layout and paint, and seconds by the clock."""
    session = tab.context.new_cdp_session(tab)
    session.send("Performance.enable")

    def thread_seconds() -> float:
        metrics = session.send("Performance.getMetrics")["metrics"]
        return next(each["value"] for each in metrics if each["name"] == "ThreadTime")

    # A new page has a new thread, whose time starts at 0.
    before, start = thread_seconds() * (tab.url != "about:blank"), time.perf_counter()
    step()
    wall = time.perf_counter() - start
    return thread_seconds() - before, wall


def report(action: str, times: Sequence[tuple[float, float]]) -> None:
    busy, wall = (1000 * median(each) for each in zip(*times, strict=True))
    print(f"{action}: {busy:.0f} ms of CPU, {wall:.0f} ms by the clock")


if __name__ == "__main__":
    main()
