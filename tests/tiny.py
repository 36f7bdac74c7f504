"""A tiny random encoder with a real tokenizer, made on the spot."""

from pathlib import Path

import torch
import transformers
from tokenizers import ByteLevelBPETokenizer

EXAMPLE = Path(__file__).parents[1] / "assets" / "example"
SIZES = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 64,
    "max_position_embeddings": 66,
}


def save_encoder(folder, model_type="roberta", **settings):
    bpe = ByteLevelBPETokenizer()
    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    bpe.train([str(EXAMPLE / "raw.txt")], 2000, special_tokens=specials, show_progress=False)
    folder.mkdir(parents=True, exist_ok=True)
    bpe.save_model(str(folder))
    tokenizer = transformers.RobertaTokenizer.from_pretrained(folder)
    config = transformers.AutoConfig.for_model(
        model_type, **{**SIZES, "vocab_size": len(tokenizer), "pad_token_id": 1, **settings}
    )
    torch.manual_seed(0)
    transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
