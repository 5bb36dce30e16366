import re
from pathlib import Path

import pytest

MANUAL = Path(__file__).parents[1] / "book" / "manual"


@pytest.mark.parametrize(("page", "last_name"), [("models", "states"), ("api", "weights")])
def test_the_python_in_a_page_runs_from_top_to_bottom(page, last_name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for snippet in re.findall(r"```python\n(.*?)```", (MANUAL / f"{page}.md").read_text("utf-8"), re.S):
        exec(snippet, names)
    assert len(names[last_name]) > 0
