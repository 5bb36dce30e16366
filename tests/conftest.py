import pytest


def pytest_itemcollected(item):
    if "browser" in getattr(item, "fixturenames", ()):
        item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """No test reads or fills the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REFPROBE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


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
