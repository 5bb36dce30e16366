"""The built pages, in a real browser."""

import contextlib
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.request import urlopen

import nbformat
import pytest

from refprobe_lib import RefprobeError
from refprobe_lib.cli import main
from refprobe_lib.publishing import notebooks
from refprobe_lib.running.editions import Edition
from refprobe_lib.running.rendering import render

WIDE, PHONE = {"width": 1280, "height": 900}, {"width": 375, "height": 700}
NAME = "</script><img src=x onerror=alert(1)> *a* $b$ {{c}} \"d'"


@contextlib.contextmanager
def opened(browser, path):
    """The page once its charts are drawn. Any error, or any request that leaves the disk, fails the test."""
    faults = []
    with browser.new_context(viewport=WIDE, offline=True) as context:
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


def drawing(figure):
    return figure.locator("svg.marks").inner_html()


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
        page.locator("#search-results a[href*='chapters/entities.html']").first.click()
        page.wait_for_url("**/entities.html*")
        page.wait_for_selector("figure.chart")
        settle(page)
        link = page.locator("a.btn-download-source-button").evaluate("link => link.href")
    assert faults == []
    with urlopen(link) as download:
        assert notebooks.same_code(nbformat.read(download, 4), notebooks.read(book.source("entities")))


def test_every_page_is_small_and_every_chapter_offers_its_notebook(book, site):
    assert max(path.stat().st_size for path in site.rglob("*.html")) < 1.5e6
    for chapter in book.chapters():
        source = f"_sources/book/chapters/{chapter}.ipynb"
        assert source in (site / f"book/chapters/{chapter}.html").read_text("utf-8")
        assert (site / source).is_file()
    listed = (site / "book/manual/parameters.html").read_text("utf-8")
    assert listed.count("How many words back an antecedent may lie.") >= 5


def test_every_published_page_draws_offline_and_fits_a_phone(browser, book, site):
    paths = sorted(site.glob("book/**/*.html"))
    written = {path.stem for path in book.root.glob("book/**/*.md")} | set(book.chapters())
    assert {path.stem for path in paths} == written, "list each page in _toc.yml"
    for path in paths:
        with opened(browser, path) as page:
            figures = page.locator("figure.chart").all()
            assert figures or path.parent.name != "chapters", f"{path.stem} has no chart"
            for figure in figures:
                title = f"{path.stem}: {figure.locator('figcaption').inner_text()}"
                assert figure.locator(".role-mark > *").count(), f"{title} is empty"
                for menu in figure.locator("select:has(option + option)").all():
                    before = drawing(figure)
                    menu.select_option(index=int(menu.evaluate("menu => menu.selectedIndex") == 0))
                    assert drawing(figure) != before, f"{title} ignores its selector"
            page.set_viewport_size(PHONE)
            settle(page)
            assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], path.stem


def test_a_quick_edition_leads_with_its_findings_and_keeps_names_as_text(
    browser, start_book, write_chapter, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    start_book(tmp_path, ["tiny"])
    telling = f"""\
name = {NAME!r}
chapter.finding(f"{{plain(name)}} scores {{scores.value[0]:.0%}}; see [the chapter](tiny.ipynb).")
two = pd.concat([scores.assign(corpus="first"), scores.assign(corpus=name, model=name)])
chapter.headline(charts.selector(charts.dots(two, "model", title=name), "corpus", two.corpus))
show(two)"""
    prose = "# Tiny\n\nWith $h_t$:\n\n$$\\begin{aligned} a &= \\frac{1}{2} \\\\ b &= 2 \\end{aligned}$$"
    write_chapter(Path("notebooks/tiny.ipynb"), (telling, "remove-input"), prose=prose)
    assert main(["book"]) == 0
    with opened(browser, tmp_path / "_build/quick/html/book/index.html") as page:
        text = page.locator("article").inner_text()
        assert NAME[:-3] in text.split("scores 60%")[0]
        assert "ran on synthetic text" in text
        assert page.locator("figcaption").inner_text().strip() == NAME
        page.locator("figure.chart select").select_option(label=NAME)
        page.evaluate("document.documentElement.dataset.theme = 'dark'")
        settle(page)
        labels = page.locator("figure.chart .role-axis-label text").all_text_contents()
        assert labels[-1].startswith(NAME[:20])
        assert "gpt2" not in labels
        page.get_by_role("link", name="the chapter", exact=True).click()
        assert (
            page.locator("math mfrac").bounding_box()["height"]
            > page.locator("math msub").bounding_box()["height"]
        )
        page.evaluate("document.documentElement.dataset.theme = 'dark'")
        card = page.locator(".text_html:has(figure)").evaluate(
            "card => getComputedStyle(card).backgroundColor"
        )
        assert card == "rgba(0, 0, 0, 0)", "light text would be drawn on the theme's light card"
        assert page.get_by_role("cell", name=NAME).count() == 2
        assert "This run uses synthetic text" in page.locator("article").inner_text()


def test_a_broken_link_or_formula_fails_the_build_and_keeps_the_earlier_site(
    start_book, write_notebook, tmp_path
):
    book = start_book(tmp_path, ["tiny"])
    write_notebook(tmp_path / "notebooks/tiny.ipynb", prose="# Tiny\n\n[gone](gone.ipynb) $\\nosuch{x}$")
    earlier = tmp_path / "out/html/.buildinfo"
    earlier.parent.mkdir(parents=True)
    earlier.touch()
    with pytest.raises(RefprobeError, match=r"(?s)notebooks/tiny.ipynb, cell 1:.*gone.*MathML: \\nosuch"):
        render(book, Edition(book, "quick").pages(), tmp_path / "out")
    assert list(earlier.parent.iterdir()) == [earlier]
