"""The encoder's pretrained language model: RoSTER's augmentation and NEEDLE's in-domain training.

Both mask the first wordpiece of a word, which is the piece that represents it.
"""

import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any, ClassVar

import numpy
import torch
from numpy.typing import NDArray
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch
from thinc.api import get_torch_default_device, xp2torch
from torch import Tensor, nn
from transformers import MODEL_FOR_MASKED_LM_MAPPING, AutoConfig, AutoModelForMaskedLM
from transformers.modeling_outputs import BaseModelOutput

from spacy_lottery.errors import LotteryError
from spacy_lottery.pipeline.component import Loss, Targets
from spacy_lottery.pipeline.encoder import Encoder
from spacy_lottery.pipeline.heads.base import Entity, Head, HeadFactory
from spacy_lottery.pipeline.model import Scores
from spacy_lottery.pipeline.windows import MASK
from spacy_lottery.training.corpus import Corpus, Refiner, get_encoder
from spacy_lottery.training.pipelines import quiet_transformers

_SHARE, _TOP = 0.15, 5


def check_masked_lm(name: str) -> None:
    if type(AutoConfig.from_pretrained(name)) not in MODEL_FOR_MASKED_LM_MAPPING:
        raise LotteryError(f"This recipe needs a masked language model, and {name} is none")


class _Bypass(nn.Module):
    """Stands in for the encoder inside a masked-LM model, whatever its head is called."""

    def forward(self, *_: Any, inputs_embeds: Tensor, **__: Any) -> BaseModelOutput:
        return BaseModelOutput(last_hidden_state=inputs_embeds)


class Predictor:
    """The frozen masked-LM head of the checkpoint `name`: vectors to wordpiece logits."""

    def __init__(self, name: str) -> None:
        with quiet_transformers(), torch.random.fork_rng([]):  # a resumed stage loads it anew
            model, about = AutoModelForMaskedLM.from_pretrained(
                name, dtype=torch.float32, output_loading_info=True
            )
        if about["missing_keys"]:
            warnings.warn(
                f"{name} has no trained masked-LM head: its guesses are poor", stacklevel=1
            )
        setattr(model, model.base_model_prefix, _Bypass())
        self._model = model.eval().requires_grad_(False).to(get_torch_default_device())

    def __call__(self, vectors: Tensor) -> Tensor:
        return self._model(inputs_embeds=vectors[None]).logits[0]


def augment(nlp: Language, corpus: Corpus) -> list[Doc]:
    """The sentences with 15% of their words replaced by one of the pretrained model's five best.

    A replacement must start a word, and match the original's case.
    """
    words = corpus.words()
    chosen = corpus.random.random(len(words)) < _SHARE
    masked = corpus.hide(chosen)
    tuned = get_encoder(nlp)
    with quiet_transformers():
        encoder: Any = Encoder(tuned.attrs["name"], tuned.window, tuned.bf16).initialize()
    predictor, tokenizer = Predictor(tuned.attrs["name"]), tuned.tokenizer
    places = iter(numpy.flatnonzero(chosen))
    for docs in minibatch(masked, 128):
        vectors = [
            xp2torch(data.tensors[0])[0, int(data.align[token.i].data[0, 0])]
            for doc, data in zip(docs, encoder.predict(docs).doc_data, strict=True)
            for token in doc
            if token.text.startswith(MASK)
        ]
        if not vectors:
            continue
        logits, pieces = predictor(torch.stack(vectors)).topk(_TOP)
        sampled = pieces.gather(1, torch.multinomial(logits.softmax(-1), 1))[:, 0].tolist()
        for piece, place in zip(sampled, places, strict=False):
            old = tuned.windower.pieces([words[place]])[0]
            new = tokenizer.decode([piece, *old[1:]]).strip()
            # Spelling it again shows whether the piece starts a word, in any kind of vocabulary.
            if (
                len(new.split()) == 1
                and tuned.windower.pieces([new])[0][0] == piece
                and _same_case(new, words[place], tokenizer)
            ):
                words[place] = new
    return corpus.respell(words)


def _same_case(new: str, old: str, tokenizer: Any) -> bool:
    uncased = getattr(tokenizer, "do_lower_case", False)
    return uncased or new[0].isupper() == old[0].isupper()


class VectorHead(Head):
    """Hands the words' vectors to the loss as they are, and finds no entity."""

    class_axes: ClassVar[dict[str, int]] = {}

    def forward(self, words: Tensor, lengths: Sequence[int]) -> Tensor:
        return words

    def decode(
        self, scores: Tensor, lengths: Sequence[int], taken: NDArray[numpy.bool_]
    ) -> list[Entity]:
        return []


def build_vector_head() -> HeadFactory:
    return lambda width, n_types: VectorHead(n_types)


def build_word_masking() -> Refiner:
    """Each epoch, choose 15% of the words to predict. A tenth of those stay visible, as in BERT."""

    def refine(nlp: Language, corpus: Corpus, step: int) -> None:
        if step % corpus.epoch_steps == 0:
            words = corpus.words()
            draws = corpus.random.random(len(words))
            pieces = numpy.array([ids[0] for ids in get_encoder(nlp).windower.pieces(words)])
            corpus.targets["piece"] = numpy.where(draws < _SHARE, pieces, -1)
            corpus.views = [corpus.hide(draws < 0.9 * _SHARE)]

    return refine


def build_masked_lm(encoder: str) -> Loss:
    """Cross entropy of the chosen words' first pieces, under the checkpoint's own frozen head."""
    predictor = cache(lambda: Predictor(encoder))

    def loss(head: Head, scores: Scores, targets: Targets) -> Tensor:
        chosen = targets["piece"] >= 0
        logits = predictor()(scores.values[chosen])
        total = nn.functional.cross_entropy(logits, targets["piece"][chosen], reduction="sum")
        return total / chosen.sum().clamp(min=1)

    return loss
