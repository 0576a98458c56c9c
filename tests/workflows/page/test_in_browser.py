import base64
import csv
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from hlsfuse.backends.cpp import project_files
from hlsfuse.explanation import buffer_changes
from hlsfuse.flows.report import LoopReport
from hlsfuse.workflows.page.anatomy import page_files
from hlsfuse.workflows.recipe import Recipe
from hlsfuse.workflows.reporting.comparison import Comparison, Row
from hlsfuse.workflows.reporting.records import read_comparison
from hlsfuse.workflows.running.outputs import write_outputs, write_summary
from tests.workflows.page.browser import chromium, open_page, watched_tab
from tests.workflows.page.sweeps import design, illegal, large_sweep, point, sweep

KERNEL = """
void pair(const int in[64], int out[63]) {
  int twice[64];
  for (int i = 0; i < 64; i++) twice[i] = 2 * in[i];
  for (int i = 0; i < 63; i++) out[i] = twice[i] + twice[i + 1];
}
"""
MARKUP = '</script><img src=x onerror="alert(1)">'


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def tab(browser):
    with watched_tab(browser) as opened:
        yield opened


@pytest.fixture(scope="module")
def variants(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    (folder / "pair.c").write_text(KERNEL)
    rows = []
    for variant, fuse, cycles in (("unfused", "none", 128), ("fused", "max", 64)):
        made = Recipe(folder / "pair.c", fuse=fuse).design()
        (folder / variant).mkdir()
        for name, text in (project_files(made, "vitis") | page_files(made)).items():
            (folder / variant / name).write_text(text)
        loops = [LoopReport(name="out.i", ii=2, target_ii=1, limit="the one port of in")]
        ports = [{"name": "in", "bytes_read": 256, "bursts": False, "reason": "it is read under a guard"}]
        known = {"buffers": buffer_changes(made), "loops": loops, "ports": ports, "offchip_bytes": 256}
        rows.append(design(variant, cycles, 5320, "open", "Yosys", **known))
    rows.append(
        Row(variant="broken", proved=True, flow="open", status="failed", error="no licence", log="a.log")
    )
    write_outputs(Comparison.of("pair", "key", rows), folder)
    return folder


@pytest.fixture(scope="module")
def cloud(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cloud")
    write_outputs(large_sweep(10_000), folder)
    return folder


def cells(tab, table):
    return tab.locator(f"{table} tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )


def marks(tab, kind):
    """The centres of the marks of one kind, in the window."""
    return tab.locator(f"#plot .{kind}").evaluate(
        """path => [...path.getAttribute("d").matchAll(/M(\\d+) (\\d+)/g)].map(([, x, y]) => {
            const place = new DOMPoint(x, y).matrixTransform(path.getScreenCTM());
            return [place.x, place.y];
        })"""
    )


def test_variants_show_bars_stages_loops_decisions_code_and_failures(tab, variants):
    open_page(tab, variants)
    bars = tab.locator("#variants svg").evaluate_all("all => all.map(svg => svg.ariaLabel)")
    assert "cycles: unfused 128; fused 64 (-50%)" in bars
    assert "LUT: unfused 10.0% of 53,200; fused 10.0% of 53,200" in bars
    assert "cycles, LUT, FF, DSP, BRAM18K: Yosys" in tab.inner_text("#variants .notes")

    before, after = tab.locator("#stages svg").all_text_contents()
    assert "i32[64], 2,048 bits" in before
    assert "twice + out" in after and "i32[64], 2,048 bits" not in after
    assert ["in", "256", "?", "no", "it is read under a guard"] in cells(tab, "#stages")
    assert cells(tab, "#loops") == [["out.i", "", "–", "2, not 1", "–", "–", "the one port of in"]]  # noqa: RUF001
    assert ["fuse", "done", "twice, out"] in [row[:3] for row in cells(tab, "#decisions")]
    for side, variant in (("left", "unfused"), ("right", "fused")):
        assert tab.text_content(f"#{side}-code") == (variants / variant / "kernel.cpp").read_text()
    assert "twice[64]" in "".join(tab.locator("#left-code .own").all_text_contents())
    assert "void pair" not in "".join(tab.locator("#left-code .own").all_text_contents())

    tab.click("#show-failures")
    assert cells(tab, "#table") == [["broken", "open", "failed", "no licence"]]
    tab.press("#table tbody button", "Enter")
    assert "a.log" in tab.inner_text("#card")


def test_the_page_follows_the_theme_and_fits_a_narrow_window(tab, variants):
    tab.set_viewport_size({"width": 360, "height": 700})
    open_page(tab, variants)
    assert tab.evaluate("document.documentElement.scrollWidth") == 360
    inks = []
    for scheme in ("light", "dark"):
        tab.emulate_media(color_scheme=scheme)
        fill = tab.locator("#plot text").first.evaluate("text => getComputedStyle(text).fill")
        inks.append(int(fill.removeprefix("rgb(").partition(",")[0]))
    assert inks[0] < 64 and inks[1] > 192


def test_a_front_has_one_workload_and_no_excluded_design_and_follows_the_axes(tab, tmp_path):
    rows = [
        point(0, 100, 9000, pareto=True),
        point(1, 200, 5000, pareto=True, local_bits=8),
        point(2, 300, 6000),
        point(3, 50, 100, timing_met=False),
        point(4, 60, 200, fits=False),
        point(5, 70, 300, excluded="dsp 240 is above 200"),
        point(6, 10, 10, front="estimate; N=8", pareto=True),
    ]
    write_outputs(sweep(*rows, illegal(7)), tmp_path)
    open_page(tab, tmp_path)
    assert [len(marks(tab, kind)) for kind in ("front", "dominated", "excluded")] == [2, 1, 3]

    tab.mouse.click(*marks(tab, "front")[1])
    assert tab.text_content("#config") == rows[1].config
    tab.mouse.click(*marks(tab, "excluded")[0])
    assert "excluded: misses the clock" in tab.inner_text("#card")

    tab.select_option("#across", "local_bits")
    assert len(marks(tab, "front")) == 1
    tab.select_option("#front", label="estimate; N=8")
    assert [len(marks(tab, kind)) for kind in ("front", "dominated", "excluded")] == [1, 0, 0]

    with tab.expect_download() as download:
        tab.click("#save-plot")
    words = list(ElementTree.parse(download.value.path()).getroot().itertext())
    assert {"local bits", "gemm: estimate; N=8", "LUT: the estimator"} <= set(words)


def test_ten_thousand_points_are_drawn_as_in_the_svg_and_can_be_walked_sorted_and_found(tab, cloud):
    open_page(tab, cloud)
    saved = ElementTree.parse(cloud / "compare.plots/pareto-estimate.svg")
    for kind in ("front", "dominated", "excluded", "written", "steps"):
        assert tab.get_attribute(f"#plot .{kind}", "d") == saved.find(f".//*[@class='{kind}']").get("d")
    assert len(marks(tab, "front")) == 100
    assert tab.locator("*").count() < 3000

    for key, variant in (("End", "point-0"), ("ArrowLeft", "point-1"), ("Home", "point-99")):
        tab.press("#plot", key)
        assert tab.inner_text("#card h3") == variant

    rows = [row for row in read_comparison(cloud / "compare.json").rows if row.status == "ok"]
    for pick in (min, max):
        tab.press("#table th button:text-is('LUT')", "Enter")
        assert cells(tab, "#table")[0][0] == pick(rows, key=lambda row: row.lut).variant
    tab.fill("#find", "lanes=1")
    assert tab.inner_text("#range") == "1 to 25 of 626"
    tab.click("#next")
    assert tab.inner_text("#range") == "26 to 50 of 626"
    tab.fill("#find", "split by 10039")
    assert [row[:3] for row in cells(tab, "#table")] == [["point-10039", "estimate", "illegal"]]
    assert cells(tab, "#accuracy")[0][:3] == ["point-0", "10 ms / 10 ms", "400 / 500 (-20%)"]


def test_a_large_page_works_in_a_frame_as_a_snakemake_report_embeds_it(tab, cloud, tmp_path):
    address = "data:text/html;base64," + base64.b64encode((cloud / "compare.html").read_bytes()).decode()
    (tmp_path / "report.html").write_text(f'<iframe width="1200" height="900" src="{address}"></iframe>')
    tab.goto((tmp_path / "report.html").as_uri())
    frame = tab.frame_locator("iframe")
    frame.locator("#card button:text('Copy')").click()
    frame.locator("#card button:text('Selected')").wait_for()
    assert frame.locator("body").evaluate("() => getSelection().toString()").startswith("variants:")
    frame.locator("nav a:text('Table')").click()
    assert frame.locator("#range").inner_text() == "1 to 25 of 10,044"


def test_names_stay_text_in_the_page_the_svg_and_the_csv(tab, variants, tmp_path):
    folder = tmp_path / "a #1"
    shutil.copytree(variants / "fused", folder / "=1+1")
    anatomy = folder / "=1+1/design.json"
    anatomy.write_text(anatomy.read_text().replace("twice", "</svg><img>"))
    (folder / "=1+1/kernel.cpp").write_text(f"// {MARKUP}\n")
    rows = [
        design("=1+1", 100, 100, source=MARKUP, front=MARKUP, config=MARKUP, warnings=[MARKUP]),
        design("</script>", 200, 50, source=MARKUP, front=MARKUP),
        design("__proto__\x01", 300, 40, front=MARKUP, point={MARKUP: MARKUP, "=2+2": "=3+3"}),
        Row(variant=MARKUP, proved=False, flow="open", status="failed", error=MARKUP),
    ]
    write_outputs(sweep(*rows, name=folder.name), folder)
    write_summary([folder / "compare.json"] * 2, tmp_path)
    tab.goto((tmp_path / "summary.html").as_uri())
    assert cells(tab, "main")[0][:3] == ["a #1", MARKUP, "=1+1"]
    tab.locator("main a").first.click()
    tab.wait_for_selector("body[data-ready]")
    assert [row[0] for row in cells(tab, "#table")] == [row.variant for row in rows]
    assert (tab.text_content("#config"), tab.text_content("#right-code")) == (MARKUP, f"// {MARKUP}\n")
    assert "</svg><img>" in tab.locator("#stages svg").first.text_content()
    assert tab.locator("#plot .labels text").all_text_contents() == ["=1+1", "</script>"]
    assert tab.locator("img").count() == 0

    for file in (folder / "compare.plots").iterdir():
        root = ElementTree.parse(file).getroot()
        assert "=1+1" in "".join(root.itertext())
        assert {each.tag.partition("}")[2] for each in root.iter()} <= {
            "svg",
            "g",
            "text",
            "rect",
            "path",
            "line",
        }
    for file in (folder / "compare.csv", tmp_path / "summary.csv"):
        with file.open(newline="") as lines:
            values = [value for line in csv.reader(lines) for value in line]
        assert "'=1+1" in values and not any(value.startswith("=") for value in values)


def test_the_table_names_each_flows_own_baseline(tab, tmp_path):
    rows = [design(name, 100 + len(name), 1000, "vitis") for name in ("original", "unfused")]
    rows += design("unfused", 8, 8, "open"), design("fused", 125, 8, "open")
    write_outputs(Comparison.of("k", "key", rows), tmp_path)
    open_page(tab, tmp_path)
    assert "against original (vitis flow) and unfused (open flow)" in tab.inner_text("#table-notes")
    assert "+1,462.5%" in tab.inner_text("#table")


def test_a_comparison_in_which_all_failed_gives_the_causes(tab, tmp_path):
    write_outputs(sweep(illegal(3)), tmp_path)
    open_page(tab, tmp_path)
    assert "cannot be split by 3" in tab.inner_text("#card")


def test_a_comparison_of_the_first_release_opens(tab, tmp_path):
    write_outputs(read_comparison(Path(__file__).with_name("first_release.json")), tmp_path)
    open_page(tab, tmp_path)
    assert cells(tab, "#table")[0][:5] == ["unfused", "open", "ok", "5.172 ms", "517,153"]
    assert cells(tab, "#stages")[0][:3] == ["grey", "u8[256, 256]", "524,288"]
