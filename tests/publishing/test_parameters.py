import pytest

from refprobe_lib import RefprobeError
from refprobe_lib.publishing import parameters, paths, settings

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


def test_paths_are_cut_to_their_last_part_and_model_names_are_not():
    values = {"a": ["/home/me/ontonotes/", "~/gpt", "C:\\data\\x.conll"], "b": "openai-community/gpt2"}
    cut = {"a": [".../ontonotes", ".../gpt", ".../x.conll"], "b": "openai-community/gpt2"}
    assert paths.without_paths(values) == cut


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yaml_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "a.yml").write_bytes("a: [é, no, true, 010, 7]\r\n\r\n".encode(encoding))
    assert settings.read(tmp_path / "a.yml") == {"a": ["é", "no", True, "010", 7]}
