import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

WORDS = "the nurse pilot said that he she him her his left was tired very late because and saw ran home ."
SPECIAL = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>", "mask_token": "<mask>"}


@pytest.fixture(scope="session")
def tiny_pair():
    """A small random network with its output layer, and a tokenizer that has a subword for each word."""

    def make(kind="gpt2", template="$A", auto=transformers.AutoModelForCausalLM, **settings):
        vocabulary = {word: i for i, word in enumerate([*SPECIAL.values(), *WORDS.split(), "##self"])}
        core = Tokenizer(models.WordPiece(vocabulary, unk_token="<unk>"))
        core.pre_tokenizer = pre_tokenizers.Whitespace()
        core.post_processor = processors.TemplateProcessing(
            template, special_tokens=[("<s>", 1), ("</s>", 2)]
        )
        tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=core, **SPECIAL)
        sizes = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 4, "intermediate_size": 64}
        sizes |= {"vocab_size": len(vocabulary), "max_position_embeddings": 64, "pad_token_id": 0}
        # Large weights, so that every head and every position matters.
        sizes |= {"initializer_range": 0.3, "bos_token_id": 1, "eos_token_id": 2} | settings
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(kind, **sizes)
        return auto.from_config(config, attn_implementation="eager").eval(), tokenizer

    return make
