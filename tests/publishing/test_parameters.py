from pathlib import Path

import pytest
from IPython.core.interactiveshell import InteractiveShell

from refprobe_lib import RefprobeError
from refprobe_lib.corpora.events.pairs import MOST_PAIRS
from refprobe_lib.probes.antecedent_cases import WIDEST_WINDOW
from refprobe_lib.publishing import Chapter, notebooks, parameters, paths, settings
from refprobe_lib.running.job import Job

DECLARED = parameters.declared("""
window = 60
rate = 0.001
corpus = "builtin"
show_text = False
models = ["gpt2"]
windows = [20, 60]
pairs = {"a": 1}
layer = None
layers: str | list = "last"
split: str | None = None
seeds: int = 2
depths: list[int] | str = "all"
depth_or_last: int | str = "last"
other_corpora: list[str] | dict[str, list[str]] = []
""")


@pytest.mark.parametrize(
    ("name", "given", "value"),
    [
        ("window", "20", 20),
        ("window", "020", 20),
        ("window", "-1", -1),
        ("window", 20.0, 20),
        ("rate", "1e-5", 1e-5),
        ("rate", 1, 1.0),
        ("corpus", "2020", "2020"),
        ("corpus", 2020, "2020"),
        ("corpus", "no", "no"),
        ("corpus", "[Mira|a] left, [she|a] said.", "[Mira|a] left, [she|a] said."),
        ("show_text", "false", False),
        ("show_text", "No", False),
        ("show_text", "TRUE", True),
        ("models", '["a", "b/c"]', ["a", "b/c"]),
        ("models", "['a', 'b/c']", ["a", "b/c"]),
        ("models", "[a,b/c]", ["a", "b/c"]),
        ("models", "a, b/c,", ["a", "b/c"]),
        ("models", "a", ["a"]),
        ("models", "[no, 007]", ["no", "007"]),
        ("models", "[]", []),
        ("windows", "20,200", [20, 200]),
        ("windows", 20, [20]),
        ("pairs", '{"b": [1, 2]}', {"b": [1, 2]}),
        ("pairs", "b: x, c: 2", {"b": "x", "c": 2}),
        ("layer", "8", 8),
        ("layer", "None", None),
        ("layer", "last", "last"),
        ("layers", "all", "all"),
        ("layers", "[0, 8]", [0, 8]),
        ("split", "none", None),
        ("split", "reversed", "reversed"),
        ("depths", "8", [8]),
        ("depths", "0, 8", [0, 8]),
        ("depths", "all", "all"),
        ("depth_or_last", "8", 8),
        ("other_corpora", None, []),
        ("other_corpora", "None", []),
        ("other_corpora", "a,C:\\b", ["a", "C:\\b"]),
        ("other_corpora", "{a: b, c: [1.10]}", {"a": ["b"], "c": ["1.10"]}),
    ],
)
def test_a_value_takes_its_parameters_type_and_keeps_it(name, given, value):
    checked = parameters.check(DECLARED, {name: given})
    assert repr(checked) == repr({name: value})
    assert parameters.check(DECLARED, checked) == checked


@pytest.mark.parametrize(
    ("name", "given"),
    [
        *[("window", given) for given in ("wide", "20.5", "", True, None, [20], "inf")],
        ("rate", "nan"),
        ("seeds", 0),
        ("split", "offical"),
        ("show_text", "maybe"),
        ("corpus", ["a", "b"]),
        ("models", "[a, b"),
        ("models", {"a": 1}),
        ("windows", "20,wide"),
        ("pairs", "a"),
        ("pairs", "[1]"),
    ],
)
def test_a_value_of_the_wrong_type_is_refused(name, given):
    with pytest.raises(RefprobeError, match=f"`{name}` cannot be"):
        parameters.check(DECLARED, {name: given})


@pytest.mark.parametrize(("name", "most"), [("other_windows", WIDEST_WINDOW), ("examples", MOST_PAIRS)])
def test_a_limit_that_a_chapter_meets_late_is_refused_at_the_start(name, most):
    declared = parameters.declared(f"{name}: list[int] = []")
    assert parameters.check(declared, {name: most}) == {name: [most]}
    with pytest.raises(RefprobeError, match=f"from 1 to {most:,}"):
        parameters.check(declared, {name: most + 1})


@pytest.mark.parametrize("name", ["corpus", "models", "tokenizer", "challenges", "twins", "held_out", "text"])
def test_a_folder_at_the_books_root_is_found_by_its_bare_name(tmp_path, name):
    for folder in ("book", "notebooks", "mine"):
        (tmp_path / folder).mkdir()
    (tmp_path / "book/editions.yml").touch()
    assert Path(paths.located({name: "mine"}, tmp_path, tmp_path / "notebooks")[name]) == Path("../mine")


def test_paths_are_cut_to_their_last_part_and_model_names_are_not():
    values = {"a": ["/home/me/ontonotes/", "~/gpt", "C:\\data\\x.conll"], "b": "openai-community/gpt2"}
    cut = {"a": [".../ontonotes", ".../gpt", ".../x.conll"], "b": "openai-community/gpt2"}
    assert paths.without_paths(values) == cut


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yaml_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "a.yml").write_bytes("a: [é, no, true, 010, 7]\r\n\r\n".encode(encoding))
    assert settings.read(tmp_path / "a.yml") == {"a": ["é", "no", True, "010", 7]}


CELL = """\
corpus: str = "builtin"
models: list[str] = ["a"]
other_windows: list[int] = [20]
window: int = 60
show_text: bool = False
"""
CHECK = """\
from refprobe_lib.publishing import Chapter
from refprobe_lib.publishing.results import COLUMNS
given = Chapter("a").check(globals(), window=range(1, 1001))"""


@pytest.fixture
def run_all():
    """Runs a parameters cell, the check and a later cell in one shell. Gives the values, or the message."""
    shell = InteractiveShell.instance()

    def run(*cells):
        for cell in (*cells, CHECK, "for model in ['left over']: windows = 3"):
            if error := shell.run_cell(cell).error_in_exec:
                assert isinstance(error, RefprobeError)
                return str(error)
        return vars(shell.user_ns["given"])

    yield run
    InteractiveShell.clear_instance()


def test_each_line_keeps_its_type_in_a_kernel_and_in_a_script(run_all):
    cell = "rate: float = str(1 / 2)\nsizes: list[int] = '3'\nwindow: int = 5"
    assert run_all(cell) == {"rate": 0.5, "sizes": [3], "window": 5}
    exec(cell, script := {})
    assert vars(Chapter("a").check(script)) == {"rate": 0.5, "sizes": [3], "window": 5}


@pytest.mark.parametrize(
    ("name", "value", "meaning"),
    [
        ("show_text", "no", {"show_text": False}),
        ("models", "x/y", {"models": ["x/y"]}),
        ("model", "x/y", {"models": ["x/y"]}),
        ("other_windows", 30, {"other_windows": [30]}),
        ("other_windows", None, {"other_windows": []}),
        ("window", "20", {"window": 20}),
        ("window", 0, "`window` cannot be '0'. Give a number from 1 up"),
        ("window", 2.5, "Give a whole number"),
        ("models", None, "cannot be empty"),
        ("windw", 20, "Did you mean `window`?"),
        ("seeds", 3, "no parameter `seeds`"),
    ],
)
def test_a_value_means_the_same_everywhere(run_all, write_notebook, tmp_path, name, value, meaning):
    path = write_notebook(tmp_path / "a.ipynb", (CELL, "parameters"))
    defaults = notebooks.values_of(notebooks.read(path))
    try:
        command_line = Job.of(path, {name: str(value)}, tmp_path).located
        assert command_line == defaults | meaning
    except RefprobeError as error:
        command_line = str(error)
        assert command_line.startswith("a: ")
        assert meaning in command_line
    line = f"{name} = {value!r}"
    assert run_all(CELL, line) == command_line  # as papermill injects it
    assert run_all(CELL) == defaults  # the next Run All in that kernel, with the slip mended
    assert run_all(CELL + line) == command_line
    assert run_all(CELL + line, CELL) == defaults


def test_a_line_that_lost_its_annotation_keeps_its_type(run_all):
    cell = CELL.replace(': list[str] = ["a"]', ' = "b"').replace(": bool = False", ' = "no"')
    found = run_all(cell)
    assert (found["models"], found["show_text"]) == (["b"], False)


def test_a_chapters_own_limit_holds_and_its_variables_are_left_alone(run_all):
    assert "from 1 to 1,000" in run_all(CELL + "window = '1001'")
    assert InteractiveShell.instance().user_ns["window"] == "1001"


@pytest.mark.parametrize("lies_in", ["", "notebooks"])
def test_a_relative_path_names_one_file_from_anywhere_in_the_book(tmp_path, lies_in):
    for name in ("book/editions.yml", "notebooks/a.ipynb", f"./{lies_in}/ft/step-1", f"./{lies_in}/builtin"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    values = {"other_corpora": {"ft": ["ft/step-*"]}, "corpus": "builtin", "protocol": "book"}
    for here in (tmp_path, tmp_path / "notebooks"):
        found = paths.located(values, here, here)
        [(folder, [pattern])] = found["other_corpora"].items()
        assert (here / folder).resolve() == tmp_path / lies_in / "ft"
        assert Path(pattern) == Path(folder, "step-*")
        assert (found["corpus"], found["protocol"]) == ("builtin", "book")
    (tmp_path / ("" if lies_in else "notebooks") / "ft").mkdir()
    with pytest.raises(RefprobeError, match="Give its full path"):
        paths.located(values, tmp_path, tmp_path)
