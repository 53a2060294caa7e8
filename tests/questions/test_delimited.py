from unicodedata import normalize

import pytest

from moot.common.errors import BadInput

CLEAN = 'question,answer\n"Zoë has 5, then €7.50.\nIn all?",12.5\nHalf of 2469?,1234.5\n'
EXPECTED = [("Zoë has 5, then €7.50.\nIn all?", "12.5"), ("Half of 2469?", "1234.5")]
EUROPEAN = 'Question;Answer\n"Zoë has 5, then €7.50.\nIn all?";12,5\nHalf of 2469?;1.234,5\n'

SAVED = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-le"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": normalize("NFD", CLEAN),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "titles": "Questions,\nMade on:,Monday\n\n" + CLEAN.replace("answer", "answer,note"),
    "blank rows": CLEAN.replace("12.5\n", "12.5\n\n,\n  \n"),
    "spaces": CLEAN.replace('",12', '" , 12').replace(",answer", " , ANSWER "),
    "semicolons": EUROPEAN,
    "declared": "sep=;\n" + EUROPEAN,
    "tabs": EUROPEAN.replace(";", "\t"),
    "grouped": CLEAN.replace("1234.5", '"$1,234.50"'),
    "joined": CLEAN.replace("12.5\n", "12.5\nquestion,answer\n"),
    "fenced": f"```csv\n{CLEAN}```\n",
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_questions(pairs, way):
    assert pairs("q.csv", SAVED[way]) == EXPECTED


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gbk", "一年有几个月？"),
        ("big5", "一年有幾個月？"),
        ("cp932", "一年は何か月ですか？"),
        ("cp949", "일 년은 몇 달입니까?"),
        ("cp1251", "Сколько месяцев в году?"),
        ("cp1250", "Ile miesięcy ma rok jeśli liczyć każdy?"),
        ("cp1252", "What is 3 × 4?"),
    ],
)
def test_a_code_page_is_found_and_named(pairs, caplog, encoding, text):
    assert pairs("q.csv", f"question,answer\n{text},12\n".encode(encoding)) == [(text, "12")]
    assert text[:12] in caplog.text
    assert "--encoding" in caplog.text


@pytest.mark.parametrize("text", ["Zoë?", "\x1b[1mBold\x1b[0m?", "x +ZeVnLIqe- y?", "~{<:Ky~}?"])
@pytest.mark.parametrize("above", [0, 20_000])
def test_utf8_is_never_taken_for_another_encoding(pairs, caplog, text, above):
    assert pairs("q.csv", "question\n" + "Is this plain?\n" * above + text)[-1] == (text,)
    assert "read as" not in caplog.text


def test_the_rule_of_a_markdown_table_is_no_question(pairs):
    content = "| question | answer |\n| :--- | ---: |\n| Why? | 2 |\n"
    assert pairs("q.md", content) == [("Why?", "2")]


def test_the_encoding_can_be_given(pairs, caplog):
    saved = "question\nOù est l’école?".encode("mac-roman")
    assert pairs("q.csv", saved, encoding="mac-roman") == [("Où est l’école?",)]
    assert pairs("q.json", '["Zoë?"]'.encode("utf-8-sig"), encoding="UTF-8") == [("Zoë?",)]
    assert "read as" not in caplog.text
    with pytest.raises(BadInput, match=r"q\.csv: Line 2 is not text in utf-8"):
        pairs("q.csv", encoding="utf-8")
    with pytest.raises(BadInput, match="Unknown --encoding 'ansi-ish'"):
        pairs("q.csv", encoding="ansi-ish")


@pytest.mark.parametrize(("given", "mark"), [("^", "^"), ("]", "]"), ("tab", "\t"), ("space", " ")])
def test_the_delimiter_can_be_given(pairs, given, mark):
    content = f'question{mark}answer\n"One, two?"{mark}3\n"Five?" {mark}5\n'
    assert pairs("q.dat", content, delimiter=given) == [("One, two?", "3"), ("Five?", "5")]


def test_no_delimiter_keeps_each_line_whole(pairs):
    lines = ["Solve x;y", "Solve y;z"]
    assert pairs("q.csv", "\n".join(lines), delimiter="none", header=False) == [*zip(lines)]


def test_a_setting_that_cannot_be_used_is_named(pairs):
    with pytest.raises(BadInput, match="--delimiter cannot be '::'"):
        pairs("q.csv", "question::answer", delimiter="::")


def test_every_column_is_kept(load):
    data = load("q.csv", ";text;note;note;note_2\n007;Fine by me.;a;b;c\n")
    assert data.columns == ("column_1", "text", "note", "note_3", "note_2")
    assert list(data.questions[0].row.values()) == ["007", "Fine by me.", "a", "b", "c"]


def test_unquoted_tabs_keep_their_quotation_marks_and_odd_line_separators(pairs):
    rows = [('"Loved it.', "1"), ("Slow\x85 and dull.", "0"), ('A true "gem"', "1")]
    assert pairs("s.txt", "".join(f"{text}  \t{label}\n" for text, label in rows)) == rows


def test_quotes_do_not_join_two_whole_rows_of_tabs(pairs):
    rows = [('"Loved it.', "1"), ('A true gem"', "0")]
    assert pairs("s.tsv", "text\tlabel\n" + "\n".join(map("\t".join, rows))) == rows
    assert pairs("s.tsv", 'text\tlabel\n"Loved\nit."\t1\n"Dull" it is\t0\n') == [
        ("Loved\nit.", "1"),
        ('"Dull" it is', "0"),
    ]


def test_headerless_options_even_where_one_is_a_usual_column_name(load):
    data = load("college_physics_test.csv", "Which?,Input,Text,c,d,B\nAnd now?,1,2,3,4,D\n")
    assert [q.answers for q in data.questions] == [("B",), ("D",)]
    assert data.questions[0].choices == ("Input", "Text", "c", "d")
    assert data.questions[0].field == "physics"


@pytest.mark.parametrize(("name", "header"), [("a.csv", "review\n"), ("a.csv", ""), ("a.txt", "")])
def test_commas_in_a_single_column_are_punctuation(pairs, name, header):
    lines = ["Good, but slow.", "Cheap, and it shows.", "Fine."]
    assert pairs(name, header + "\n".join(lines)) == [(line,) for line in lines]


def test_a_label_that_is_a_usual_column_name_makes_no_header(pairs):
    rows = [("Where is it?", "question"), ("Nice one.", "comment"), ("Why?", "question")]
    assert pairs("a.tsv", "\n".join(map("\t".join, rows))) == rows


REVIEWS = [("Loved it, truly.", "1"), ("Never again.", "0"), ("Lovely staff.", "1")]


@pytest.mark.parametrize("delimiter", "\t;,|")
@pytest.mark.parametrize("above", ["", "# Exported: Monday\n# Source: the shop\n"])
def test_headerless_text_with_labels(pairs, delimiter, above):
    rows = REVIEWS * 3
    content = "".join(f'"{text}"{delimiter}{label}\n' for text, label in rows)
    assert pairs("a.txt", above + content) == rows


def test_thousands_at_the_end_of_lines_are_no_labels(pairs):
    lines = ["Halve 1,000", "Double 2,500"]
    assert pairs("a.txt", "\n".join(lines), header=False) == [(line,) for line in lines]


def test_a_first_row_with_an_odd_answer_is_not_lost_as_a_header(pairs):
    rest = "\n".join(map("\t".join, REVIEWS))
    assert pairs("a.txt", f"So-so\tn/a\n{rest}") == [("So-so",), *REVIEWS]
    with pytest.raises(BadInput, match=r"line 1: .*--no-header"):
        pairs("a.txt", f"It broke at once.\tabout 1\n{rest}")


def test_a_doubtful_header_is_settled_by_the_flag(pairs):
    content = "cat,chat\ndog,chien\n"
    with pytest.raises(BadInput, match=r"a\.csv, line 1: .*--no-header"):
        pairs("a.csv", content)
    columns = {"question_column": "1", "answer_column": "2"}
    assert pairs("a.csv", header=False, **columns) == [("cat", "chat"), ("dog", "chien")]
    assert pairs("a.csv", header=True, **columns) == [("dog", "chien")]


def test_a_doubtful_decimal_is_settled_by_the_flag_or_by_another_row(pairs):
    content = "question;answer\nHow far?;1.234\n"
    with pytest.raises(BadInput, match=r"a\.csv, line 2: .*'1\.234'.*--decimal"):
        pairs("a.csv", content)
    assert pairs("a.csv", decimal=",") == [("How far?", "1234")]
    assert pairs("a.csv", decimal=".") == [("How far?", "1.234")]
    assert pairs("a.csv", content + "And back?;0,5\n")[0] == ("How far?", "1234")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("question,answer\nWhy?,1\nOne, two?,3\n", "line 3: .*3 cells"),
        ("Good one.,1\nBad one.,0\nSo, so.,1\n", "line 3: .*3 cells"),
        ('question,answer\nWhy?,1\n"One, two?,3\nHow?,4\n', "line 3: .*quotation mark"),
        ("question;answer\na?;1,5\nb?;2,5\nc?;3.5\n", "line 4: .*decimal mark"),
        ("id,question\n7,a?\n7,b?\n", r"line 3: .*id '7'.*a\.csv, line 2"),
        ("question,answer\n", "no questions"),
        (b"question\nWhy?\0\n", "not a text file"),
        (b"\x1f\x8b\x08\x00", "Line 1 is not text"),
    ],
)
def test_faults_are_named_with_their_line(load, content, message):
    with pytest.raises(BadInput, match=message):
        load("a.csv", content)
