from spacy_lottery import data


def labelled(cli, tmp_path, source, *options):
    (tmp_path / "terms.list").write_text("renal failure\n")
    output = tmp_path / "weak.spacy"
    cli("label", source, output, "--terms", f"ILL={tmp_path / 'terms.list'}", *options)
    return [(doc.text, len(doc.ents)) for doc in data.read_docs(output, data.blank("en"))]


def test_a_folders_documents_may_be_wrapped(cli, tmp_path):
    folder = tmp_path / "docs"
    folder.mkdir()
    (folder / "a.txt").write_text('A title\n\nShe had renal\nfailure, "he said."\nIt passed')
    joined = [("A title", 0), ('She had renal\nfailure, "he said."', 1), ("It passed", 0)]
    assert labelled(cli, tmp_path, folder) == joined
    assert labelled(cli, tmp_path, folder / "a.txt", "--wrapped") == joined
    assert len(labelled(cli, tmp_path, folder, "--no-wrapped")) == 4
    assert len(labelled(cli, tmp_path, folder / "a.txt")) == 4


def test_a_column_file_named_txt_gives_its_sentences(cli, tmp_path):
    (tmp_path / "train.txt").write_text("Acute O\nrenal B-X\nfailure I-X\n\nFine O\n")
    assert labelled(cli, tmp_path, tmp_path / "train.txt") == [
        ("Acute renal failure", 1),
        ("Fine", 0),
    ]
