import ast
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """No test reads or fills the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REFPROBE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def defined_in():
    """A chapter's own functions, with its imports and its literal constants. No experiment is run."""

    def definitions(chapter):
        path = Path(__file__).parents[1] / "notebooks" / f"{chapter}.ipynb"
        code = "\n".join(cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code")
        names = {}
        for node in ast.parse(code).body:
            if isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef):
                exec(ast.unparse(node), names)
            elif isinstance(node, ast.Assign):
                with suppress(ValueError):
                    names[ast.unparse(node.targets[0])] = ast.literal_eval(node.value)
        return SimpleNamespace(**names)

    return definitions


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """Saves a small random model of any architecture, with BERT's tokenizer, and gives its folder."""
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained("google-bert/bert-base-cased")

    def save(kind="bert", folder=None, seed=0, **settings):
        sizes = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 4, "intermediate_size": 64}
        sizes |= {"vocab_size": len(tokenizer), "max_position_embeddings": 64, "pad_token_id": 0}
        sizes = {name: size for name, size in (sizes | settings).items() if size is not None}
        torch.manual_seed(seed)
        folder = folder or tmp_path_factory.mktemp(kind)
        transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **sizes)).save_pretrained(
            folder
        )
        tokenizer.save_pretrained(folder)
        return folder

    return save


@pytest.fixture(scope="session")
def tiny_bert(tiny_model):
    return tiny_model()
