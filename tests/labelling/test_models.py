import pytest
import spacy
import torch
from transformers import BertConfig, BertForTokenClassification, BertTokenizer

PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "ada", "love", "##lace", "paris", "in"]
TAGS = ["O", "B-PER", "I-PER", "B-LOC"]


@pytest.fixture
def bert(workspace):
    """With no layers and one-hot weights it tags by wordpiece, and holds 16 at a time."""
    sizes = {"vocab_size": len(PIECES), "hidden_size": 4, "max_position_embeddings": 16}
    config = BertConfig(
        **sizes, num_hidden_layers=0, num_attention_heads=1, id2label=dict(enumerate(TAGS))
    )
    model = BertForTokenClassification(config).requires_grad_(False)
    tags = {"ada": 1, "love": 2, "##lace": 3, "paris": 3}
    rows = torch.eye(4)[[tags.get(piece, 0) for piece in PIECES]]
    model.bert.embeddings.word_embeddings.weight.copy_(rows)
    model.classifier.weight.copy_(torch.eye(4))
    model.save_pretrained("bert")
    BertTokenizer(vocab={piece: n for n, piece in enumerate(PIECES)}).save_pretrained("bert")
    return model


def test_hugging_face_model_reads_past_its_window(label, bert):
    found = label("Ada\nLovelace lived in Paris. " * 9, "--model", "bert")
    assert found == ["Ada\nLovelace/PER", "Paris/LOC"] * 9


def test_label_map_renames_and_selects(label, cli, bert):
    assert label("Ada in Paris", "--model", "bert", "--model-labels", "LOC=city") == ["Paris/city"]
    assert "does not name them: PER" in label.output
    args = "text.jsonl", "out.spacy", "--model", "bert", "--model-labels", "GPE=city"
    assert "The models' labels: LOC, PER" in cli("label", *args, code=1)


def test_model_with_no_head_is_refused(cli, write, bert):
    bert.bert.save_pretrained("bert")
    output = cli("label", write("text.txt", "Ada"), "out.spacy", "--model", "bert", code=1)
    assert "no trained token-classification head" in output


def test_spacy_pipeline_votes_with_a_list(label, write):
    pipeline = spacy.blank("xx")
    patterns = [{"label": "GPE", "pattern": "Paris"}, {"label": "PERSON", "pattern": "Ada"}]
    pipeline.add_pipe("entity_ruler").add_patterns(patterns)
    pipeline.to_disk("ruler")
    write("people.txt", "Paris\nBob\n")
    args = "--model", "ruler", "--model-labels", "PERSON=PER,GPE", "--terms", "PER=people.txt"
    assert label("Ada and Bob in Paris", *args) == ["Ada/PER", "Bob/PER"]
