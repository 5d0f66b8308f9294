import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitray.data import column_name, load, tables
from gaitray.data.spelling import match_key
from gaitray.errors import InputError

CLEAN = [["001", "male", "adult"], ["008", "female", "child"], ["NA", "female", "senior"]]


@pytest.fixture
def labelled(folder, write):
    root = folder("001/a.png", "008/a.png", "NA/a.png")

    def read(content, name="labels.csv", **options):
        return load(root, labels=write(name, content), **options)

    return read


def rows(data, *columns):
    return data.table[list(columns or ["subject", "gender", "age"])].fillna("").to_numpy().tolist()


@pytest.mark.parametrize(
    "text",
    [
        "subject,gender,age\n001,male,34\n008,female,9\nNA,female,70\n",
        "\ufeffSubject ID,SEX,Age (years)\r\n1,M,34\r\n\r\n,,\r\n8.0, Female ,9\r\nNA,f,70\r\n",
        "ID\tGender\tAge\r1\tm\tAdult\r8\tF\t14.9\rna\tF\t65\r",
        "sep=;\nSubject, sex and age\n\n;ID;Sex;Age;\n;1;M;34,5;\n;8;W;9,0;\n;NA;W;70 years;\n",
        'Study\nid,sex,age\n1, "M","34,5"\nid,sex,age\n8,F,child\n8,female,child\nNA,F,senior',
        "ID,Subject,sex,age\n8,1e+00,M,3.4e+01\n1,8e+00,F,9e+00\n3,NA,F,7e+01",
    ],
)
def test_text_tables_as_people_save_them(text, labelled):
    data = labelled(text)
    assert rows(data) == CLEAN and data.left_out.empty and not data.unused_labels


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the study"])
    for lines in sheets:
        sheet = book.create_sheet()
        for line in lines:
            sheet.append(line)
    book.save(path)
    return path.read_bytes()


def test_a_workbook_with_notes_a_title_and_mixed_ids(labelled, tmp_path):
    sheet = [["Cohort"], [], ["ID", "Sex", "Age"], [1.0, "M", 34], ["008", "F", 9], ["NA", "F", 70]]
    assert rows(labelled(workbook(tmp_path / "a.xlsx", sheet), "l.XLSX")) == CLEAN
    with pytest.raises(InputError, match="each hold a table"):
        labelled(workbook(tmp_path / "a.xlsx", sheet, sheet), "l.xlsx")
    with pytest.raises(InputError, match=r"l\.xls: is damaged"):
        labelled(b"junk", "l.xls")


def test_the_published_casia_b_workbook(real_data):
    published, clean = (
        load(real_data / "casia-b-gei", labels=real_data / name, where={"view": ["90"]})
        for name in ("CASIA-B-subjects-info-pub.xls", "casia-b-subjects.csv")
    )
    pd.testing.assert_frame_equal(published.table, clean.table)
    assert published.table["gender"].value_counts().to_dict() == {"male": 160, "female": 40}
    assert len(published.unused_labels) == 104 and published.left_out.empty


def test_gender_codes_stay_codes_and_a_dash_is_missing(labelled):
    data = labelled("ID,gender,age\n1,0,-\n8,1.0,15\n99,1,20\n,1,20")
    assert rows(data) == [["001", "0", ""], ["008", "1", "adult"], ["NA", "", ""]]
    assert (data.unlabelled, data.unused_labels) == (("NA",), ("99",))
    assert data.left_out.to_numpy().tolist() == [["labels.csv, row 5", "has no subject"]]


def test_codes_match_however_padded_as_subjects_but_not_as_classes(folder, write):
    labels = write("l.csv", "id,time\nP04,T-1\np 10,T1\nP100,T1")
    data = load(folder("P4/a.png", "P-010/a.png", "P1/a.png"), labels=labels)
    assert rows(data, "subject", "time") == [["P-010", "T1"], ["P1", ""], ["P4", "T-1"]]


def test_own_age_groups(labelled):
    data = labelled("id,age\n1,17.9\n8,18\nNA,40", age_groups={"older": 40, "young": 18})
    assert rows(data, "age", "age_years") == [["", "17.9"], ["young", "18"], ["older", "40"]]
    assert rows(labelled("id,age\n1,20-29\n8,30+"), "age") == [["20-29"], ["30+"], [""]]
    with pytest.raises(InputError, match="lowest age of its own"):
        labelled("id,age\n1,3", age_groups={"a": 0, "b": 0})


def test_spellings_of_one_class_are_one_class(labelled):
    assert (
        rows(labelled("id,site\n1,Zürich\n8,ZU\u0308RICH\nNA,Zürich"), "site") == [["Zürich"]] * 3
    )


def test_labels_stay_text(labelled):
    data = labelled("id,group\n1,<script>&_%\n8,=1+1\nNA,../none")
    assert rows(data, "group") == [["<script>&_%"], ["=1+1"], ["../none"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,sex\n008,M\n\n8,F", "rows 2 and 4: subject '008' has two values of gender"),
        ("id,age\n1,34\n8,35\n1,36", "rows 2 and 4.*'34' and '36'"),
        ("id,sex,age\n1,M,34,5", "row 2: 4 cells under 3 headers"),
        ("id,age\n1,34\n8,-1", "row 3: the age '-1'"),
        ("id,age\n1,1985", "row 2: the age '1985'"),
        ("id,age\n1,34\n8,thirty", "row 3: the age 'thirty'"),
        ("id,sex\n1,M\n8,2", "row 3: the gender '2' is a code"),
        ("id,sex,gender\n1,M,F", "sex, gender all mean 'gender'"),
        ('id,sex\n1,"M\n8,F\n', "row 2: .*quotation marks"),
        ("id,sex\nP1,M", r"none of its subjects \(P1\).*001"),
        ("id,sequence\n1,b", "sequence 'b' here and 'a' in the data"),
        ("1,M\n8,F", "needs a header.*found: 1, M"),
        ("", "found: nothing"),
        ("id,site\n1,Zürich".encode("cp1252"), "CSV UTF-8"),
        ("id\tsex\n1\tM".encode("utf-16-le"), "CSV UTF-8"),
        ("id" + ",x" * 1000, "limit of 1,000 columns"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_place(content, message, labelled):
    with pytest.raises(InputError, match=rf"labels\.csv.*{message}"):
        labelled(content)


def test_a_table_past_the_limit(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(tables.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 200 MB"):
        tables.read_table(tmp_path / "big.csv", ("subject",))


@given(st.integers(0, 10**20), st.integers(0, 4), st.sampled_from(["", ".0", ",0"]))
def test_whole_numbers_match_only_themselves(number, zeros, tail):
    assert match_key(f"{'0' * zeros}{number}{tail}") == str(number)
    assert match_key(f"{number}.1") != match_key(f"{number}.10")


@given(st.sampled_from(["Subject ID", "SEX", "Height (cm)", "身長", "%"]) | st.text("aB _-(1"))
def test_a_column_name_is_stable(header):
    assert column_name(column_name(header)) == column_name(header)
