"""A Hugging Face token-classification model as a source of weak labels."""

from collections.abc import Iterator, Sequence

from spacy.tokens import Doc, Span
from spacy.util import minibatch

from spacy_lottery.data.tags import OUTSIDE, TagDecoder, parse_tag
from spacy_lottery.errors import LotteryError

MAX_WINDOW = 512  # wordpieces; many tokenizers state no limit of their own
WINDOWS_PER_BATCH = 16


class TokenClassifierSource:
    """Tags our tokens by their first wordpieces, so that no span can end inside a token."""

    def __init__(self, name: str) -> None:
        # Imported here, as most labelling needs no model and the import takes seconds.
        from transformers import AutoModelForTokenClassification, AutoTokenizer

        try:
            model, loading = AutoModelForTokenClassification.from_pretrained(
                name, output_loading_info=True
            )
            self._tokenizer = AutoTokenizer.from_pretrained(name, add_prefix_space=True)
        except (OSError, ValueError) as error:
            raise LotteryError(
                f"--model {name} is not an installed or saved spaCy pipeline, and Hugging Face"
                f" cannot load it: {error}"
            ) from None
        if loading["missing_keys"]:
            raise LotteryError(
                f"--model {name} has no trained token-classification head, so its labels would"
                " be random. Choose a model that was fine-tuned for NER."
            )
        self._name, self._model = name, model.eval()
        self._tags: dict[int, str] = model.config.id2label
        self.labels = {parse_tag(tag)[1] for tag in self._tags.values()} - {""}
        # RoBERTa's first two positions are not for text.
        positions = getattr(model.config, "max_position_embeddings", MAX_WINDOW) - 2
        self._window = min(self._tokenizer.model_max_length, positions, MAX_WINDOW)

    def find(self, docs: Sequence[Doc]) -> Iterator[list[Span]]:
        words = [[token for token in doc if not token.is_space] for doc in docs]
        predicted = self._predict([[token.text for token in tokens] for tokens in words])
        for doc, tokens, tags in zip(docs, words, predicted, strict=True):
            mentions, _ = TagDecoder().decode(tags, [self._name] * len(tags))
            yield [Span(doc, tokens[s].i, tokens[e - 1].i + 1, label) for s, e, label in mentions]

    def _predict(self, texts: list[list[str]]) -> list[list[str]]:
        """One tag a word. Where windows overlap, the one that gives it more context decides."""
        import torch

        windows = self._tokenizer(
            texts,
            is_split_into_words=True,
            truncation=True,
            max_length=self._window,
            stride=self._window // 4,
            return_overflowing_tokens=True,
        )
        owners = windows.pop("overflow_to_sample_mapping")
        best = [[(-1, OUTSIDE)] * len(words) for words in texts]
        by_length = sorted(range(len(owners)), key=lambda row: len(windows["input_ids"][row]))
        for rows in minibatch(by_length, WINDOWS_PER_BATCH):
            inputs = {key: [values[row] for row in rows] for key, values in windows.items()}
            padded = self._tokenizer.pad(inputs, padding_side="right", return_tensors="pt")
            with torch.inference_mode():
                classes = self._model(**padded).logits.argmax(-1).tolist()
            for row, row_classes in zip(rows, classes, strict=True):
                word_ids, chosen = windows.word_ids(row), best[owners[row]]
                for at, word in enumerate(word_ids):
                    if word is not None and (at == 0 or word != word_ids[at - 1]):
                        margin = min(at, len(word_ids) - 1 - at)
                        chosen[word] = max(chosen[word], (margin, self._tags[row_classes[at]]))
        return [[tag for _, tag in chosen] for chosen in best]
