from pathlib import Path

import pytest

TEXT = 'A term, a name: aspirin, 1,2-DMH and renal failure, "flu" or iron.'
ROWS = [("aspirin", "DRUG"), ("1,2-DMH", "DRUG"), ("renal failure", "ILL"), ("flu", "ILL")]


def table(row):
    return "".join(row.format(*pair) for pair in ROWS)


@pytest.mark.parametrize(
    "content",
    [
        table("{0}\t{1}\n"),
        table("{1}\t{0}\r\n"),
        table("{1}; {0};\n\n") + ";;\n",
        table("{0} | {1}\n"),
        "\ufeffsep=,\n" + table('"{0}", "{1}"\n'),
        "Our terms\t\n\t\n" + table("{1}\t{0}\n"),
        "# exported today\nOur terms,\n,\nTERM,Label\n" + table('"{0}",{1}\n'),
        "id;Entity type;name\n" + table("7;{1};{0}\n"),
        "drug\tcategory\n" + table("{0}\t{1}\n"),
    ],
)
def test_tables(label, write, content):
    found = label(TEXT, "--terms", write("terms.csv", content))
    assert found == [f"{term}/{name}" for term, name in ROWS]


@pytest.mark.parametrize(
    "content",
    [
        table("{0}\n"),
        "\ufeff" + table(" {0} \r\n\r\n"),
        table('"{0}",\n').rstrip(",\n"),
        table("{0};;\n"),
        table("'{0}'\n"),
        "Found so far:\n" + table("- {0}\n"),
        "Our list\n\nName\n" + table("{0}\n"),
        "# iron\nterm\n" + table("{0}\n"),
    ],
)
def test_lists(label, write, content):
    found = label(TEXT, "--terms", "X=" + write("terms.txt", content))
    assert found == [f"{term}/X" for term, _ in ROWS]


def test_commas_and_marks_inside_terms(label, write):
    write("a.txt", "1,2-DMH\n2,4-D\n")
    write("b.txt", '#metoo\n"Weird Al" Yankovic\n')
    found = label('2,4-D #metoo "Weird Al" Yankovic', "--terms", "A=a.txt", "B=b.txt")
    assert found == ["2,4-D/A", "#metoo/B", '"Weird Al" Yankovic/B']


def test_a_possible_title_is_named(label, write):
    label(TEXT, "--terms", "DRUG=" + write("terms.txt", "Drugs\naspirin\niron\n"))
    assert "terms.txt:1: read 'Drugs' as a term. If it is a title" in label.output


@pytest.mark.parametrize(
    ("prefix", "content", "message"),
    [
        ("", "aspirin\nflu\n", "t.txt:1: expected a term and a label divided by"),
        ("", "iron,DRUG\n1,2-DMH,DRUG\nzinc,DRUG\n", "t.txt:2: too many columns"),
        ("", "iron,DRUG\nzinc,DRUG\nflu,\n", "t.txt:3: expected a term and a label but"),
        ("", "iron,DRUG\nzinc,DRUG\ntin,Drug\n", "t.txt:3: the label 'Drug' is spelled 'DRUG'"),
        ("", "iron,drug\nflu,illness\n", "t.txt:1: cannot tell which column"),
        ("", "iron,1\nzinc,1\ntin,1\n", "t.txt:1: '1' is not a label name"),
        ("", "iron,DRUG,a\nzinc,DRUG,b\n", "t.txt:1: expected two columns"),
        ("", "term,label\n", "t.txt: holds no term"),
        ("X=", "\n", "t.txt: holds no term"),
        ("X=", "iron\tDRUG\n", "t.txt:1: expected one term a line but found 2 columns"),
        ("X=", "iron,DRUG\nzinc,DRUG\n", "t.txt:1: expected one term a line"),
        ("X=", "iron, zinc, tin\n", "t.txt:1: expected one term a line but found 3"),
        ("X=", 'iron\n"renal\nfailure"\n', "t.txt:2: a quotation mark is not closed"),
    ],
)
def test_faults_name_their_place(cli, write, prefix, content, message):
    files = write("text.txt", TEXT), write("out.spacy", "older")
    assert message in cli("label", *files, "--terms", prefix + write("t.txt", content), code=1)
    assert Path("out.spacy").read_text() == "older"
