import gzip
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from rulelens import read_table
from rulelens.errors import InputError
from rulelens.tables.groups import Grouping

CLEAN = "sex,region,income,years,hired\nF,NA,1200.5,3,yes\nM,None,900.25,,no\n,EU,15000.0,12,yes\n"
EXPECTED = pd.DataFrame(
    {
        "sex": ["F", "M", None],
        "region": ["NA", "None", "EU"],
        "income": [1200.5, 900.25, 15000],
        "years": [3, None, 12],
        "hired": ["yes", "no", "yes"],
    }
)
SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "grouped decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "thousands and currency": CLEAN.replace("1200.5", '"$1,200.50"'),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "titles": "Hiring, 2026\n\nExported by HR\n" + CLEAN,
    "padded titles": "Hiring,,,,\n,,,,\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("yes\n", "yes\n\n,,,,\n  \n"),
    "spaces": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "missing number": CLEAN.replace(",,no", ",N/A,no"),
    "failed formula": CLEAN.replace(",,no", ",#DIV/0!,no"),
    "total row": CLEAN + "Total,,17100.75,15,\n",
    "dashes": CLEAN.replace("hired\n", "hired\n,,-,-,\n"),
    "wide digits": CLEAN.replace("900", "９００"),
    "footer": CLEAN + "Exported by HR\n",
    "a fence": "```\n" + CLEAN + "```\n",
    "padded footer": CLEAN + "Exported by HR,,,,\n",
    "separators after the rows only": CLEAN.replace("\n", ",\n").replace("hired,", "hired"),
    "repeated header": CLEAN.replace("\nM,", "\nsex,region,income,years,hired\nM,"),
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_text_files_as_people_save_them(text):
    Path("t.csv").write_bytes(text.encode())
    pd.testing.assert_frame_equal(read_table("t.csv"), EXPECTED)


def test_parquet_and_excel():
    EXPECTED.to_parquet("t.parquet")
    with pd.ExcelWriter("t.xlsx") as book:
        EXPECTED.to_excel(book, sheet_name="people", index=False, startrow=3, startcol=1)
        book.sheets["people"]["A1"] = "Hiring, 2026"
    EXPECTED.to_excel("t.ods", index=False)
    for path in ("t.parquet", "t.xlsx", "t.ods"):
        pd.testing.assert_frame_equal(read_table(path), EXPECTED)


def test_a_workbook_with_two_tables_needs_a_choice():
    with pd.ExcelWriter("t.xlsx") as book:
        EXPECTED.head(1).to_excel(book, sheet_name="old", index=False)
        EXPECTED.to_excel(book, sheet_name="new", index=False)
    with pytest.raises(InputError, match=r"--sheet \(old, new\)"):
        read_table("t.xlsx")
    assert len(read_table("t.xlsx", sheet="new")) == 3


def test_an_ambiguous_number_needs_the_decimal_mark():
    Path("t.csv").write_text("sex;income\nF;1.200\nM;900\n")
    with pytest.raises(InputError, match=r"'1\.200' in column 'income'.*--decimal"):
        read_table("t.csv")
    assert list(read_table("t.csv", decimal=",")["income"]) == [1200, 900]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no columns"),
        (b"a,b\n", "no rows"),
        (b"a,b\n1,2\n3,4\n5;6\n", "line 4 has another separator"),
        (b"a,a\n1,2\n", "two columns are called 'a'"),
        (b"a,b\n1,2\n3,4\n5,6,7\n", "line 4 has more values"),
        (b"a,b\n" + b"1,2\n" * 300 + b"5,6,7,8\n", "line 302"),
        (b'a,b\n1,"x\ny"\n5,6,7\n', "line 4 has more values"),
        ("a,b\n1,2\n".encode("utf-16-le"), "--encoding"),
        ("пол,возраст\nЖенский,12\n".encode("cp1251"), "--encoding"),
        (b"a,b\nF,55%\nM,60\n", "line 3 has no % sign"),
        (b"a\tb\nF\t3,125\n", "--decimal"),
        (b'a,b\n"1,5",3.125\n', "--decimal"),
        (b"a;b\n" + b"".join(b"%d.5;x\n" % i for i in range(30)) + b"1,5;x\n", "more than one decimal mark"),
        ((b"c," * 1001 + b"\n") * 2, "the limit is 1,000"),
    ],
)
def test_bad_files_get_their_cause(content, cause):
    Path("t.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_table("t.csv")


def test_a_header_with_an_empty_name_is_still_the_header():
    Path("t.csv").write_text("sex,age,,balance\nF,30,x,(12.5)\nM,41,y,3\n")
    assert read_table("t.csv").to_dict("list") == {
        "sex": ["F", "M"],
        "age": [30, 41],
        "Unnamed: 2": ["x", "y"],
        "balance": [-12.5, 3],
    }


def test_an_ignored_column_is_not_judged():
    Path("t.csv").write_text("code;b\n1.200;x\n3;\n")
    assert read_table("t.csv", ignore=["Code"]).shape == (2, 1)


def read(text, **options):
    Path("t.csv").write_bytes(text.encode())
    return read_table("t.csv", **options)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["55%", "80%", "100%"], [0.55, 0.8, 1]),
        (["55.1%", "0.3", "-2 %"], [0.551, 0.3, -0.02]),
        (["5'10", "6'1"], ["5'10", "6'1"]),
        (["1'200", "1 200", "1,23,456"], [1200, 1200, 123456]),
        (["1 2", "3"], ["1 2", "3"]),
        (["10²", "3"], ["10²", "3"]),
        (["$(5)", "-$3", "+4", "7 €"], [-5, -3, 4, 7]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        ([*map(str, range(400, 450)), "V40"], [*map(str, range(400, 450)), "V40"]),
        ([*map(str, range(18, 64)), "64+"], [*map(str, range(18, 64)), "64+"]),
    ],
)
def test_a_cell_is_a_number_only_if_all_of_it_is(cells, values):
    assert read("g\tx\n" + "".join(f"F\t{cell}\n" for cell in cells))["x"].tolist() == values


@pytest.mark.parametrize("later", ["", 'F,no,"weak\n', 'F,no,5 ft 10"\n', 'F,no,"slow, late"\n'])
@pytest.mark.parametrize("rows", [1, 100, 400])
def test_a_stray_quote_is_refused_with_its_line(later, rows):
    with pytest.raises(InputError, match="line 3 "):
        read('sex,hired,note\nF,yes,ok\nM,yes,"great fit\n' + "F,no,ok\n" * rows + later)


@pytest.mark.parametrize("separator", ",;\t")
def test_a_quoted_address_of_two_lines_is_one_cell(separator):
    table = pd.DataFrame({"sex": ["F", "M"] * 20, "address": [f"{i} High St, Soho\nLondon, UK" for i in range(40)]})
    table["hired"] = "yes"
    pd.testing.assert_frame_equal(read(table.to_csv(index=False, sep=separator)), table)


@pytest.mark.parametrize("name", ["cp1252", "utf-16", "t.csv.gz", "t.zip"])
def test_encodings_and_archives(name):
    text, path = "sex,città\nF,Zürich\nM,Besançon\n", name if "." in name else "t.csv"
    if name == "t.zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("export/t.csv", text)
            archive.writestr("__MACOSX/export/._t.csv", "")
    else:
        Path(path).write_bytes(gzip.compress(text.encode()) if "." in name else text.encode(name))
    assert read_table(path)["città"].tolist() == ["Zürich", "Besançon"]


def test_rows_may_leave_off_their_last_empty_cells():
    table = read("sex,age,hired\nF,30\nM,41,x\nX\nF,52\nM\n")
    rows = table.astype(object).fillna(0).to_numpy().tolist()
    assert rows == [
        ["F", 30, 0],
        ["M", 41, "x"],
        ["X", 0, 0],
        ["F", 52, 0],
        ["M", 0, 0],
    ]


def test_lines_that_are_left_out_are_named():
    assert read(CLEAN + "Total,,17100.75,15,\nExported by HR\n").attrs["notes"][0].endswith("(2): 5, 6.")
    assert read("Hiring\n" + CLEAN).attrs == {}
    assert read("a,b,c\nF,1,x\n" + "M,2,y,z\nF,3,w,v\n" * 2).attrs["notes"][0].endswith("(2): 1, 2.")


def test_the_header_is_the_row_with_the_expected_names():
    pd.testing.assert_frame_equal(read("Hiring,by,sex,in,2026\n" + CLEAN, expect=["Sex", "hired"]), EXPECTED)


def test_values_that_look_like_the_names_are_not_the_header():
    text = "disabled,hired\n" + "Disabled,Hired\n" * 3 + "Not disabled,Not hired\n"
    assert read(text, expect=["disabled", "hired"]).shape == (4, 2)
    assert list(read(text.replace("disabled,h", "health,h"), expect=["disabled", "hired"])) == ["health", "hired"]


def test_a_group_that_is_never_ticked_is_no_remark():
    assert len(read("race,hired\n" + "White,x\nAfrican American,\n" * 5)) == 10


@pytest.mark.parametrize("symbol", ["✓", "€", "±§"])
def test_utf_8_is_utf_8_whatever_its_symbols(symbol):
    assert read("sex,hired\n" + f"F,{symbol}\nM,x\n" * 100)["hired"][0] == symbol


def test_a_comment_of_two_lines_may_start_like_a_row():
    assert len(read('ok,note,sex\nyes,"Relocate?\nno, but would commute",F\nno,,M\n')) == 2


def test_subtotals_averages_and_joined_files_add_no_people():
    text = "\ufeffsex,pay\nF,1\nF Total,1\n\ufeffsex,pay\nM,3\nM Total,3\nGrand Total,4\nAverage,2\n"
    assert read(text).to_dict("list") == {"sex": ["F", "M"], "pay": [1, 3]}
    assert len(read("rating,pay\nAverage,1\nGood,2\nAverage,3\n")) == 3


def test_long_identifiers_with_a_blank_stay_distinct():
    assert read("sex,id\nF,9007199254740993\nM,9007199254740992\nF,\n")["id"].nunique() == 2


def test_a_workbook_is_read_as_a_person_sees_it():
    book = openpyxl.Workbook()
    for row in [["sex", "grade", "pay"], ["F", 3.125, "1200,50"], [None, 2.875, 900.125], ["M", "1,5", "12"]]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    lookup = book.create_sheet("lookup")
    lookup.append(["code", "meaning"])
    lookup.sheet_state = "hidden"
    book.save("t.xlsx")
    expected = {"sex": ["F", "F", "M"], "grade": [3.125, 2.875, 1.5], "pay": [1200.5, 900.125, 12]}
    assert read_table("t.xlsx").to_dict("list") == expected


@pytest.mark.parametrize("drop", [True, False])
def test_parquet_with_a_column_as_its_index(drop):
    EXPECTED.set_index("region", drop=drop).to_parquet("t.parquet")
    pd.testing.assert_frame_equal(read_table("t.parquet"), EXPECTED, check_like=True)


def test_groups_ignore_spaces_and_case_but_keep_none_as_a_group():
    groups = Grouping.of(pd.Series(["Female", " female.", "Female", "None", "", None], name="sex"))
    assert groups.labels == (("Female",), ("None",))
    assert list(groups.codes) == [0, 0, 0, 1, -1, -1]


def test_bands_include_their_upper_edge():
    groups = Grouping.of(pd.Series([25, 26, 60, 61, None], name="age"), [60, 25])
    assert groups.labels == (("up to 25",), ("over 25 to 60",), ("over 60",))
    assert list(groups.codes) == [0, 1, 1, 2, -1]


@pytest.mark.parametrize("separator", ",;\t")
def test_read_table_rejects_wide_file_before_searching_for_header(separator, monkeypatch):
    monkeypatch.setattr("rulelens.tables.grids.find_header", pytest.fail)
    with pytest.raises(InputError, match=r"20,000 columns.*1,000"):
        read((separator.join(["0.123456"] * 20_000) + "\n") * 5)


def test_read_table_rejects_wide_parquet_before_reading_columns(monkeypatch):
    pd.DataFrame([range(1_001)]).add_prefix("x").to_parquet("t.parquet")
    monkeypatch.setattr(pd, "read_parquet", pytest.fail)
    with pytest.raises(InputError, match=r"1,001 columns"):
        read_table("t.parquet")


def test_read_table_accepts_cell_with_many_commas():
    vector = ",".join(["0"] * 2_000)
    assert read("sex\tembedding\n" + f"F\t{vector}\n" * 3, expect=["sex"]).shape == (3, 2)


def test_a_plus_after_a_minus_keeps_the_minus():
    Path("t.csv").write_text("a,b\n-$+5,1\n($+6),2\n+7,3\n")
    assert read_table("t.csv")["a"].tolist() == [-5, -6, 7]
