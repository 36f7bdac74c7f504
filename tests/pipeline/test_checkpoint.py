import pytest
import spacy
from thinc.api import Model

from spacy_lottery.errors import LotteryError


def build(name) -> Model:
    return spacy.registry.get("architectures", "spacy_lottery.Encoder.v1")(str(name))


def test_a_saved_encoder_needs_nothing_else_and_has_a_normal_files_permissions(encoder, tmp_path):
    model = build(encoder).initialize()
    model.to_disk(tmp_path / "model")
    (tmp_path / "plain").touch()
    assert (tmp_path / "model").stat().st_mode == (tmp_path / "plain").stat().st_mode
    assert (tmp_path / "model").read_bytes() == model.to_bytes()
    docs = [spacy.blank("en")("Cholera spread in Malawi.")]
    loaded = build("no/such-encoder").from_disk(tmp_path / "model")
    before, after = (m.predict(docs).doc_data[0].tensors[0] for m in (model, loaded))
    assert (before == after).all()


def test_a_cut_file_is_refused(encoder):
    with pytest.raises(LotteryError, match="damaged"):
        build(encoder).from_bytes(build(encoder).initialize().to_bytes()[:-10])
