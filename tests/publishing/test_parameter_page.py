"""The manual's tables of parameters."""

from markdown_it import MarkdownIt

from refprobe_lib.running import parameter_page
from refprobe_lib.running.project import Project


def test_values_come_out_as_code_that_can_be_pasted(book, write_notebook, tmp_path):
    book.copy_to(tmp_path)
    source = '# Such as {"a": ["b"]},\n# or "<i>".\nmark = "`x` | </td> $y$"'
    write_notebook(tmp_path / "notebooks/corpora.ipynb", (source, "parameters"))
    tokens = MarkdownIt().enable("table").parse(parameter_page.tables(Project(tmp_path)))
    name, meaning, default = [token.children for token in tokens if token.type == "inline"][4:7]
    assert [part.content for part in name + default] == ["mark", "'`x` | </td> $y$'"]
    assert [part.content for part in meaning] == ["Such as ", '{"a": ["b"]}', ", or ", '"<i>"', "."]
    assert [part.type for part in meaning[1::2] + default] == ["code_inline"] * 3
