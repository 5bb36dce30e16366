"""The built pages, in a real browser."""

import contextlib
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.request import urlopen

import nbformat
import pandas as pd
import pytest

from refprobe_lib import RefprobeError, passage
from refprobe_lib.cli import main
from refprobe_lib.publishing import charts, named, notebooks, prose, results, wide
from refprobe_lib.running import chapter_page, front_page, report
from refprobe_lib.running.editions import Edition
from refprobe_lib.running.outputs import Outputs
from refprobe_lib.running.rendering import render

pytestmark = pytest.mark.slow

WIDE, PHONE = {"width": 1280, "height": 900}, {"width": 375, "height": 700}
NAME = "</script><img src=x onerror=alert(1)> *a* $b$ {{c}} \"d'"
# What is wrong with a page and its charts, under each option of each menu.
FAULTS = """async () => {
    const faults = new Set();
    if (document.documentElement.scrollWidth > innerWidth) faults.add("the page is too wide");
    for (const box of document.querySelectorAll(".text_html:has(table), .formula")) {
        const signed = box.previousElementSibling?.matches(".goes-on:not([hidden])");
        if (box.scrollWidth > box.clientWidth + 1 && !signed)
            faults.add(`no sign that this goes on: ${box.textContent.slice(0, 40)}`);
    }
    for (const figure of document.querySelectorAll("figure.chart")) {
        const report = (fault) => faults.add(`${figure.querySelector("strong")?.textContent}: ${fault}`);
        const look = () => {
            const svg = figure.querySelector("svg.marks"), edge = svg.getBoundingClientRect();
            if (!svg.querySelector(".role-mark > *")) report("is empty");
            const labels = ":is(.role-axis, .role-legend) text:not([opacity='0'])";
            for (const text of svg.querySelectorAll(labels)) {
                const box = text.getBoundingClientRect();
                const out = Math.max(edge.left - box.left, box.right - edge.right, box.bottom - edge.bottom);
                const words = text.textContent;
                if (box.width && (out > 4 || words.endsWith("…"))) report(`cuts ${words}`);
            }
            return svg.innerHTML;
        };
        const seen = new Set([look()]), menus = figure.querySelectorAll("select:has(option + option)");
        for (const menu of menus) {
            const first = menu.selectedIndex;
            for (let step = 1; step <= menu.length; step++) {
                menu.selectedIndex = (first + step) % menu.length;
                menu.dispatchEvent(new Event("change", { bubbles: true }));
                await new Promise((done) => setTimeout(done));
                seen.add(look());
            }
        }
        if (menus.length && seen.size < 2) report("ignores its menus");
    }
    return [...faults];
}"""


@contextlib.contextmanager
def opened(browser, path, viewport=WIDE):
    """The page once its charts are drawn. Any error, or any request that leaves the disk, fails the test."""
    faults = []
    with browser.new_context(viewport=viewport, offline=True, has_touch=True) as context:
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on(
            "request",
            lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url),
        )
        page.goto(path.as_uri())
        try:
            settle(page)
            yield page
        finally:
            assert faults == [], path.name


def settle(page):
    page.wait_for_function("""() => {
        const dark = document.documentElement.dataset.theme === "dark";
        const drawn = (figure) => figure.dataset.drawn === `${dark} ${figure.clientWidth}`;
        return [...document.querySelectorAll("figure.chart")].every(drawn);
    }""")


@pytest.fixture(scope="module")
def site(book, tmp_path_factory):
    out = tmp_path_factory.mktemp("site")
    return render(book, Edition(book, "published", out).pages(), out).parent


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def under_a_path(site):
    """The site's address on a local server, one folder below its root."""
    (site.parent / "favicon.ico").touch()  # a browser asks the host for one, outside the book
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=site.parent)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{site.name}"
        server.shutdown()


@pytest.mark.parametrize("served", [False, True], ids=["from a file", "under a path"])
def test_a_reader_can_search_for_a_chapter_and_download_it(browser, book, site, under_a_path, served):
    root, faults = under_a_path if served else site.as_uri(), []
    with browser.new_context(viewport=WIDE) as context:
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on(
            "request", lambda request: request.url.startswith((root, "data:")) or faults.append(request.url)
        )
        page.goto(f"{root}/index.html")
        page.wait_for_url("**/book/index.html")
        page.locator("button.search-button__button:visible").first.click()
        page.keyboard.type("silhouette\n")
        result = page.locator("#search-results li.refined:has(a[href*='chapters/entities.html'])").first
        assert "silhouette" in result.locator(".context").inner_text().lower()
        result.locator("a").click()
        page.wait_for_url("**/entities.html#*")
        assert "silhouette" in page.locator("section:target:not(:has(h1))").inner_text().lower()
        settle(page)
        link = page.locator("a.btn-download-source-button").evaluate("link => link.href")
    assert faults == []
    with urlopen(link) as download:
        assert notebooks.same_code(nbformat.read(download, 4), notebooks.read(book.published("entities")))


def test_every_page_is_small_and_every_chapter_offers_its_notebook(book, site):
    assert max(path.stat().st_size for path in site.rglob("*.html")) < 1.5e6
    for chapter in book.chapters():
        source = f"_sources/book/chapters/{chapter}.ipynb"
        page = (site / f"book/chapters/{chapter}.html").read_text("utf-8")
        assert source in page
        assert (site / source).is_file()
        assert f"_static/rows/{chapter}.csv" in page or not results.read(site / f"_static/rows/{chapter}.csv")
    parts = [row for chapter in book.chapters() for row in results.read(site / f"_static/rows/{chapter}.csv")]
    assert parts == results.read(next(site.glob("_downloads/*/results.csv")))
    packed = set(zipfile.ZipFile(site / "_static/refprobe-source.zip").namelist())
    needed = ("pyproject.toml", "refprobe_lib/publishing/names.yml", "notebooks/scorecard.ipynb", "_toc.yml")
    assert {f"refprobe/{name}" for name in needed} <= packed
    listed = (site / "book/manual/parameters.html").read_text("utf-8")
    assert listed.count("How many words back an antecedent may lie.") >= 5


def test_every_published_page_draws_offline_and_fits_a_phone_with_every_option(browser, book, site):
    paths = sorted(site.glob("book/**/*.html"))
    written = {path.stem for path in book.root.glob("book/**/*.md")} | set(book.chapters())
    assert {path.stem for path in paths} == written, "list each page in _toc.yml"
    pages, faults = Edition(book, "published", site.parent).pages(), []
    for path in paths:
        with opened(browser, path, PHONE) as page:
            faults += [f"{path.stem}: {fault}" for fault in page.evaluate(FAULTS)]
            if path.parent.name == "chapters" and results.rows_of(path.stem, pages[path.stem]):
                assert page.locator("figure.chart").count(), f"{path.stem} has no chart"
    assert faults == []


def test_a_quick_edition_leads_with_its_findings_and_keeps_names_as_text(
    browser, start_book, write_chapter, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://example.org")
    monkeypatch.setenv("GITHUB_REPOSITORY", "lab/book")
    start_book(tmp_path, ["attention"], "quick: {attention: {window: 20}}")
    telling = f"""\
name = {NAME!r}
chapter.finding(f"**{{plain(name)}} scores {{scores.value[0]:.0%}}.** See [the chapter](attention.ipynb).")
two = pd.concat([scores.assign(corpus="first"), scores.assign(corpus=name, model=name)])
chapter.headline(charts.dots(two, "model", title=name, select="corpus"))
show(two)"""
    prose = "# Tiny\n\nWith $h_t$:\n\n"
    prose += "$$\\begin{aligned} a &= \\frac{1}{2} \\\\ b &= \\arg\\max_c 2 \\end{aligned}$$"
    write_chapter(Path("notebooks/attention.ipynb"), (telling, "remove-input"), prose=prose)
    assert main(["book"]) == 0
    with opened(browser, tmp_path / "_build/quick/html/book/index.html") as page:
        text = page.locator("article").inner_text()
        assert NAME[:-3] in page.locator(".answer").inner_text().split("scores 20%.")[-2]
        assert "clone https://example.org/lab/book" in text
        assert "ran on synthetic text" in text
        assert page.locator("figcaption").inner_text().strip() == NAME
        page.locator("figure.chart select").select_option(label=NAME)
        page.evaluate("document.documentElement.dataset.theme = 'dark'")
        settle(page)
        labels = page.locator("figure.chart .role-axis-label text").all_text_contents()
        assert labels[-1].replace(" ", "") == NAME.replace(" ", "")
        assert "gpt2" not in labels
        page.get_by_role("link", name="the chapter", exact=True).click()
        assert (
            page.locator("math mfrac").bounding_box()["height"]
            > page.locator("math msub").first.bounding_box()["height"]
        )
        page.evaluate("document.documentElement.dataset.theme = 'dark'")
        card = page.locator(".text_html:has(figure)").evaluate(
            "card => getComputedStyle(card).backgroundColor"
        )
        assert card == "rgba(0, 0, 0, 0)", "light text would be drawn on the theme's light card"
        assert page.get_by_role("cell", name=NAME).count() == 2
        text = page.locator("article").inner_text()
        assert "This run uses synthetic text" in text
        assert "This page ran with corpus: Built-in (synthetic); models: GPT-2; window: 20." in text
        assert "= 60" not in text, "the defaults are folded away"


def test_a_broken_link_or_formula_fails_the_build_and_keeps_the_earlier_site(
    start_book, write_notebook, tmp_path
):
    book = start_book(tmp_path, ["tiny"])
    write_notebook(tmp_path / "notebooks/tiny.ipynb", prose="# Tiny\n\n[gone](gone.ipynb) $\\nosuch{x}$")
    with Outputs(tmp_path / "out", "book").writing(["html"]) as staged:
        (staged / "html").mkdir()
        (staged / "html/index.html").touch()
    earlier = tmp_path / "out/html/index.html"
    with pytest.raises(RefprobeError, match=r"(?s)notebooks/tiny.ipynb, cell 1:.*gone.*MathML: \\nosuch"):
        render(book, Edition(book, "quick").pages(), tmp_path / "out")
    assert list(earlier.parent.iterdir()) == [earlier]


@pytest.fixture(scope="module")
def sampler(tmp_path_factory):
    """A run's page with each form of chart, and a sortable table."""
    long = "a-laboratory/a-model-with-a-very-long-name-that-differs-only-at-its-end-"
    runs = [
        ("ontogum", "gpt2", 0.7),
        ("ontogum", None, 0.6),
        ("litbank", f"{long}1", 0.8),
        ("litbank", f"{long}2", 0.1),
    ]
    scores = named(
        pd.DataFrame(runs, columns=["corpus", "model", "value"]).assign(method="probe", low=None, high=None)
    )
    layers = pd.DataFrame({"model": "gpt2", "layer": [6, 7], "value": [0.5, 0.6], "best": [False, True]})
    words = [
        (p, c, r, c == k, c == 0, 0.9 if c == k else 0.02)
        for p in (3, 5)
        for k, r in enumerate("ab")
        for c in range(p)
    ]
    weights = pd.DataFrame(words, columns=["position", "candidate", "reader", "predicted", "gold", "weight"])
    charts.enable()
    drawn = [
        charts.dots(scores, "source", series="model", title="Who leads", select="corpus"),
        charts.curves(layers, "layer", title="Layers", chosen="best"),
        charts.passage(passage("Mary left and she lost it."), weights, "A passage"),
        charts.heatmap(layers, "layer", "model", title="Heads"),
    ]
    outputs = [{results.CHART: charts.stored(chart.to_dict())} for chart in drawn]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(prose, "display", lambda data, **_: outputs.append(data))
        prose.show(wide(scores, "source", "corpus"), sortable=True)
    cell = nbformat.v4.new_code_cell(
        outputs=[nbformat.v4.new_output("display_data", data) for data in outputs]
    )
    path = tmp_path_factory.mktemp("sampler") / "sampler.html"
    report.write(path, nbformat.v4.new_notebook(cells=[cell]))
    return path


def middle(locator):
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_charts_answer_to_a_finger_and_keep_the_readers_choices(browser, sampler, tmp_path):
    with opened(browser, sampler, PHONE) as page:
        assert page.evaluate(FAULTS) == []
        dots, curves, text, _ = page.locator("figure.chart").all()
        tooltip = page.locator("#vg-tooltip-element.visible")
        legend = dots.locator(".role-legend-label text")
        assert legend.all_text_contents() == ["GPT-2", "no model"]

        x, y = middle(curves.locator(".mark-symbol.role-mark path").last)
        page.touchscreen.tap(x - 12, y + 8)
        assert tooltip.inner_text().split() == [
            "Layer",
            "7",
            "Model",
            "gpt2",
            "Best",
            "true",
            "Value",
            "60.0%",
        ]
        curves.locator("figcaption").tap()
        assert not tooltip.count()

        page.touchscreen.tap(*middle(text.get_by_text("she", exact=True)))
        assert text.locator("select[name^=picked]").input_value() == "3"
        text.locator("select[name=reader]").select_option(label="b")
        dots.locator("select").select_option(label="LitBank")
        page.set_viewport_size(WIDE)
        page.evaluate("document.documentElement.dataset.theme = 'dark'")
        settle(page)
        assert [label[-1] for label in legend.all_text_contents()] == ["1", "2"]
        for word, weight in (("left", "90.0%"), ("Mary", "2.0%"), ("it", "not before the pronoun")):
            page.mouse.move(*middle(text.get_by_text(word, exact=True)))
            assert weight in tooltip.inner_text()
        assert page.evaluate(FAULTS) == []

        for kind in ("SVG", "PNG"):
            with page.expect_download() as download:
                dots.get_by_role("button", name=f"Save as {kind}").click()
            download.value.save_as(tmp_path / kind)
        assert (tmp_path / "PNG").read_bytes().startswith(b"\x89PNG")
        picture = (tmp_path / "SVG").read_text("utf-8")
        assert ("Who leads" in picture, "Corpus: LitBank" in picture, ">GPT-2<" in picture) == (
            True,
            True,
            False,
        )

        for order in (["80.0%", "10.0%", "–", "–"], ["10.0%", "80.0%", "–", "–"]):
            page.get_by_role("button", name="LitBank").click()
            assert page.locator(".sortable td:last-child").all_inner_texts() == order

        page.goto("data:text/html,elsewhere")
        page.go_back()
        settle(page)
        assert ("GPT-2" in legend.all_text_contents()) == (dots.locator("select").input_value() == "OntoGUM")


def test_only_an_outdated_page_is_excused_its_broken_links(start_book, write_notebook, tmp_path):
    book = start_book(tmp_path, ["old", "new"])
    for chapter, code in (("old", "a = 2"), ("new", "a = 1")):
        write_notebook(book.published(chapter), "a = 1", prose="# Title\n\n## Here")
        write_notebook(tmp_path / f"notebooks/{chapter}.ipynb", code)
    links = "[a](gone.md) [b](old.ipynb#gone) [c](old.ipynb#here) [d](new.ipynb#gone)"
    mended = [chapter_page.mend_links(book, "book/chapters/x", links, old) for old in (False, True)]
    assert mended == [
        "[a](gone.md) [b](old.ipynb) [c](old.ipynb#here) [d](new.ipynb#gone)",
        "a [b](old.ipynb) [c](old.ipynb#here) [d](new.ipynb)",
    ]


def test_an_outdated_finding_gives_way_to_current_ones(start_book, write_notebook, tmp_path):
    book = start_book(tmp_path, ["entities", "controls"])
    for chapter, code in (("entities", "a = 2"), ("controls", "a = 1")):
        page = notebooks.read(write_notebook(book.published(chapter), "a = 1"))
        said = {"text/markdown": f"**The lead of {chapter}.** A [floor](../book/glossary.md#floor)."}
        mark = {results.MARK: {"kind": "finding"}}
        page.cells[1].outputs = [nbformat.v4.new_output("display_data", said, metadata=mark)]
        notebooks.write(book.published(chapter), page)
        write_notebook(tmp_path / f"notebooks/{chapter}.ipynb", code)
    assert "- The lead of controls. [" in front_page.answer(book)
    findings = front_page.findings(book)
    assert "lead of entities" not in findings
    assert "(chapters/entities.ipynb)" in findings
    assert "[floor](glossary.md#floor)" in findings


def test_the_front_page_tells_when_another_model_reverses_a_finding(start_book, write_notebook, tmp_path):
    book = start_book(tmp_path, ["entities"])
    page = notebooks.read(write_notebook(book.published("entities"), "a = 1"))
    said = ["**A loses.** By 3.", "**B wins.** By 4.", "**B wins.** By 5.", "**No finding.** An aside."]
    outputs = [nbformat.v4.new_output("display_data", {"text/markdown": text}) for text in said]
    for output in outputs[:3]:
        output.metadata = {results.MARK: {"kind": "finding"}}
    page.cells[1].outputs = outputs
    notebooks.write(book.published("entities"), page)
    write_notebook(tmp_path / "notebooks/entities.ipynb", "a = 1")
    assert "By 3.\n\nIt also found:\n\n- B wins.\n\n:::" in front_page.findings(book)
