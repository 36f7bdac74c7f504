import pytest

from spacy_lottery.data import DataError, read_docs

WORDS = ["Ann", "saw", "New", "York", "City"]
CLEAN = "Ann\tB-PER\nleft\tO\n,\tO\n\nNew\tB-LOC\nYork\tI-LOC\nwon\tO\n"
EXPECTED = ["[Ann|PER] left ,", "[New York|LOC] won"]


@pytest.mark.parametrize(
    ("scheme", "tags"),
    [
        ("IOB2", "B-PER O B-LOC I-LOC I-LOC"),
        ("IOB2", "b-PER o B_LOC i-LOC I_LOC"),
        ("IOB2", "PER-B O LOC-B LOC-I LOC-I"),
        ("IO", "I-PER O I-LOC I-LOC I-LOC"),
        ("BILOU", "U-PER O B-LOC I-LOC L-LOC"),
        ("BIOES", "S-PER O B-LOC I-LOC E-LOC"),
        ("BMES", "S-PER O B-LOC M-LOC E-LOC"),
        ("bare type", "PER O LOC LOC LOC"),
    ],
)
def test_schemes(read, report, scheme, tags):
    rows = "".join(f"{word} {tag}\n" for word, tag in zip(WORDS, tags.split(), strict=True))
    assert read(rows) == ["[Ann|PER] saw [New York City|LOC]"]
    assert f"{scheme} tags" in str(report)
    assert not report.repaired


def test_iob1_separates_neighbours_without_repairs(read, report):
    assert read("Ann I-PER\nBo B-PER\nran O\n") == ["[Ann|PER] [Bo|PER] ran"]
    assert "IOB1" in str(report)
    assert not report.repaired


def test_broken_sequences_are_kept_and_located(read, report):
    assert read("Ann B-PER\nsaw O\nYork I-LOC\n") == ["[Ann|PER] saw [York|LOC]"]
    assert "Repaired 1: entity kept although its first tag is not valid IOB2" in str(report)
    assert "data.txt:3: 'I-LOC'" in str(report)


def test_untyped_and_unknown_tags(read):
    assert read("flu B\nshot I\nor -\nnot O\n") == ["[flu shot|ENTITY] ?or not"]


def test_a_first_sentence_of_unknown_tags_is_not_a_title(read):
    assert read("Who -\nknows -\n\nAnn B-PER\nran O\n") == ["?Who ?knows", "[Ann|PER] ran"]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.replace("\t", "   "),
        CLEAN.replace("\t", " ", 2),
        CLEAN.replace("\t", ";"),
        CLEAN.replace("\t", "; "),
        "Ann|B-PER left|O ,|O\nNew|NNP|B-LOC York|NNP|I-LOC won|VBD|O\n",
        CLEAN.replace(",", '","').replace("\t", ","),
        CLEAN.replace("\n\n", "\n\t\n \n").rstrip(),
        "Token\tLabel\n" + CLEAN,
        "My corpus\n\n" + CLEAN,
        "Exported in May\nword\tNER tag\n" + CLEAN,
        "# a comment\n" + CLEAN.replace("\n\n", "\n\n#id=2\n"),
        "-DOCSTART- -X- O O\n\n" + CLEAN.replace("\n\n", "\n-docstart-\n") + "<DOCSTART>\tO\n",
        'Sentence #,Word,Tag\nS1,Ann,B-PER\n,left,O\n,",",O\nS2,New,B-LOC\n,York,I-LOC\n,won,O\n',
        "B-PER Ann\nO left\nO ,\n\nB-LOC New\nI-LOC York\nO won\n",
    ],
)
def test_files_as_users_save_them(read, content):
    assert read(content) == EXPECTED


def test_tokens_that_look_like_syntax(read):
    rows = 'A title\n\n[\tO\n#\tO\n"\tO\n""""\tO\n\n#Ann\tB-PER\nNew York\tB-LOC\n'
    assert read(rows) == ['[ # " "', "[# Ann|PER] [New York|LOC]"]


@pytest.mark.parametrize("tag", ["B-PER", "PER"])
def test_columns_are_found_among_ids_and_chunks(read, report, tag):
    rows = f"doc 1 Ann {tag} B-NP\ndoc 2 has O B-VP\ndoc 3 cats O B-NP\n"
    assert read(rows) == ["[Ann|PER] has cats"]
    assert "tokens in column 3, tags in column 4" in str(report)


def test_second_tag_column_is_announced_and_can_be_chosen(read, report):
    rows = "Leeds leeds B-ORG B-LOC\nFC fc I-ORG O\nwon win O O\n"
    assert read(rows) == ["[Leeds FC|ORG] won"]
    assert "pass --tag-column 4" in str(report)
    assert read(rows, token_column=2, tag_column=-1) == ["[leeds|LOC] fc win"]


def test_integer_tags(read):
    assert read("1 Ann 1\n2 ran 0\n", label_map="O,B-PER") == ["[Ann|PER] ran"]


def test_tokens_are_the_pipelines(read):
    assert read("Ann's B-PER\nwell-read O\n") == ["[Ann 's|PER] well - read"]


def test_text_comment_gives_the_spacing(write, nlp):
    (doc,) = read_docs(write("# text = Hi, Ann!\nHi O\n, O\nAnn B-PER\n! O\n"), nlp)
    assert (doc.text, doc.ents[0].text) == ("Hi, Ann!", "Ann")


def test_scripts_without_spaces(write, read, report, zh):
    path = write("我 O\n在 O\n北京 B-LOC\n用 O\nNew B-ORG\nRelic I-ORG\n。 O\n")
    (doc,) = read_docs(path, zh)
    assert doc.text == "我在北京用New Relic。"
    assert [ent.text for ent in doc.ents] == ["北京", "New Relic"]
    assert read("我 O\n在 O\n北京 B-LOC\n") == ["我 在 [北京|LOC]"]
    assert "pass --lang zh" in str(report)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("left\tO", "left"), r":2: expected 2 columns but found 1 in 'left'"),
        (CLEAN.replace("Ann\tB-PER", "Ann"), r":1: expected 2 columns"),
        (CLEAN.replace("left\tO", "#left"), r":2: expected 2 columns"),
        (CLEAN.replace("I-LOC", "LOC"), r":6: 'LOC' has no prefix"),
        (CLEAN.replace("I-LOC", "I-"), r":6: 'I-' is not a tag"),
        (CLEAN.replace("won\tO", "won\t0"), r":7: the tag 0 is a number"),
        (CLEAN.replace("York", "Yörk").encode("latin-1"), r":6: not UTF-8 text \(byte 0xf6"),
        (CLEAN.encode("utf-16"), r":1: not UTF-8"),
        (CLEAN.encode("utf-16-le"), r":1: not UTF-8"),
        ("Ann|B-PER ran|O\nBo|B-PER too\n", r":2: 'too' has no tag"),
        ("Ann|B-PER\nran|O\n", r":1: every line has one token"),
        ("Some raw text.\nMore of it.\n", r":1: found no column of tags"),
    ],
)
def test_errors_name_line_and_cause(read, content, message):
    with pytest.raises(DataError, match=r"data\.txt" + message):
        read(content)


def test_parallel_files_by_either_name(write, read):
    text = write("Ann left ,\n\nNew York won\n", "train_text.txt")
    tags = write("B-PER O O\n\nB-LOC I-LOC O\n", "train_label_true.txt")
    write("O\n", "test_label_true.txt")
    assert read(text) == read(tags) == EXPECTED
    weak = write("O O O\n\n1 1 O\n", "train_label_dist.txt")
    with pytest.raises(DataError, match=r"any of train_label_dist\.txt, train_label_true\.txt"):
        read(text)
    assert read(text, tags_file=weak, label_map={1: "LOC"})[1] == "[New York|LOC] won"


@pytest.mark.parametrize("tags", ["B-PER O\nO\n", "B-PER O\n"])
def test_parallel_files_that_differ(write, read, tags):
    write("Ann left\nBo did too\n", "a.words.txt")
    with pytest.raises(DataError, match=r"a\.tags\.txt:2: . tags for the 3 tokens of .*words"):
        read(write(tags, "a.tags.txt"))
