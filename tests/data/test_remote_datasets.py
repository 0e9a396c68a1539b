"""The recoding and the roles of the downloaded data sets, on invented rows in the format of each upstream file."""

from io import StringIO

import pandas as pd
import pytest
from support import ROOT

from rulelens import load_dataset
from rulelens.data.source import Source
from rulelens.discovery import parts_in

REMOTE_SOURCES = [source for source in parts_in("rulelens.data.built_in", Source) if source.remote_file]
UPSTREAM_CSV = {
    "bank": """\
age,marital,duration,y
31,married,70,no
47,single,410,yes
""",
    "credit": """\
SEX,EDUCATION,MARRIAGE,AGE,default payment
1,0,0,21,1
2,1,1,22,0
1,2,2,23,0
2,3,3,24,1
1,4,1,25,0
2,5,2,26,0
1,6,3,27,1
""",
    "oulad": """\
id_student,gender,age_band,disability,final_result
1,M,0-35,N,Fail
2,F,35-55,Y,Pass
3,F,55<=,N,Pass
""",
    "student": """\
school,sex,address,famsize,Pstatus,G1,class
GP,M,R,GT3,A,7,Low
MS,F,U,LE3,T,16,High
""",
    "crime": """\
state,communityname,fold,population,ViolentCrimesPerPop,Black,class
1,Northtown,1,0.25,0.75,1,1
2,Southtown,2,0.5,0.125,0,0
""",
}
EXPECTED_CSV = {
    "bank": """\
age,marital,y
31,married,no
47,single,yes
""",
    "credit": """\
SEX,EDUCATION,MARRIAGE,AGE,default payment
male,undocumented,undocumented,21,yes
female,graduate school,married,22,no
male,university,single,23,no
female,high school,other,24,yes
male,other,married,25,no
female,undocumented,single,26,no
male,undocumented,other,27,yes
""",
    "oulad": """\
gender,age_band,disability,final_result
male,0-35,no,Fail
female,35-55,yes,Pass
female,55 or over,no,Pass
""",
    "student": """\
school,sex,address,famsize,Pstatus,G1,class
Gabriel Pereira,male,rural,over 3,apart,7,Low
Mousinho da Silveira,female,urban,up to 3,together,16,High
""",
    "crime": """\
population,Black,class
0.25,yes,high crime
0.5,no,low crime
""",
}


@pytest.mark.parametrize("name", [source.name for source in REMOTE_SOURCES])
def test_load_dataset_recodes_upstream_file(name, serve_dataset, cache_directory):
    serve_dataset(name, UPSTREAM_CSV[name])
    dataset = load_dataset(name)
    expected = pd.read_csv(StringIO(EXPECTED_CSV[name]))
    pd.testing.assert_frame_equal(pd.concat([dataset.X, dataset.y], axis=1), expected)
    assert (cache_directory / f"{name}.csv").read_text() == UPSTREAM_CSV[name]


def test_load_dataset_accepts_leaking_column_as_label(serve_dataset):
    serve_dataset("crime", UPSTREAM_CSV["crime"])
    classification, regression = load_dataset("crime"), load_dataset("crime", label="ViolentCrimesPerPop")
    assert list(classification.X) == list(regression.X)
    assert (regression.y < 0.7).equals(classification.y == classification.favorable)


def test_load_dataset_keeps_leaking_column_named_in_columns(serve_dataset):
    serve_dataset("bank", UPSTREAM_CSV["bank"])
    assert "duration" in load_dataset("bank", columns=["duration", "marital"]).X


@pytest.mark.parametrize("source", REMOTE_SOURCES, ids=lambda source: source.name)
def test_remote_file_is_documented_and_not_packaged(source):
    directory_url, _, file_name = source.remote_file.url.rpartition("/")
    page = (ROOT / "docs/data.md").read_text()
    assert directory_url in page
    assert f"| `{source.name}.csv` | `{file_name}` | `{source.remote_file.sha256}` |" in page
    assert not list(ROOT.glob(f"src/rulelens/data/built_in/{source.name}.csv*"))
