"""Files of Stata, SPSS and SAS read as R's haven reads them, and fit as the frames that they hold."""

import gzip
import json
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import logreg
from logreg.cli import main
from logreg.data import intake
from logreg.data.files import statistical
from logreg.files import DataFile, open_data

HAVEN = Path(__file__).parent / "from_haven"
READ = json.loads((HAVEN / "read.json").read_text(encoding="utf-8"))
READ["tables"]["study.xpt"] = READ["tables"]["study.sas7bdat.gz"]  # haven applies no catalogue to a transport file
WRITERS = {"dta": pyreadstat.write_dta, "sav": pyreadstat.write_sav}
GRADES = {1: "poor", 2: "fair", 10: "good"}


def saved(path, columns, **labels):
    WRITERS[path.suffix[1:]](pd.DataFrame(columns), path, variable_value_labels=labels)
    return path


def notes_of(path, **options):
    with open_data(DataFile(path, **options)) as source:
        source.read()
        return " ".join(source.notes)


@pytest.fixture(params=WRITERS)
def path(request, tmp_path):
    return tmp_path / f"data.{request.param}"


@pytest.fixture
def catalog(write):
    return write(gzip.decompress((HAVEN / "formats.sas7bcat.gz").read_bytes()), "sas/formats.sas7bcat")


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2500)
    grade = np.array([*GRADES])[np.digitize(x + rng.logistic(size=2500), [-1, 1])]
    return pd.DataFrame({"x": x, "grade": grade, "y": (x > rng.logistic(size=2500)).astype(int)})


@pytest.mark.parametrize("name", READ["tables"])
def test_a_file_reads_as_in_haven(name, catalog):
    expected, copy = READ["tables"][name], shutil.copy(HAVEN / name, catalog.parent)
    with open_data(copy) as source:
        scan = source.scan()
        assert scan.table().to_pydict() == {column: read["values"] for column, read in expected.items()}
    for column in {"ill", "edu", "sex"} & set(expected):
        assert scan.levels[column] == expected[column]["levels"]
    model = logreg.fit("ill ~ dose + edu + age", copy)
    assert_allclose(model.coef[np.argsort(model.names)], np.array(READ["coef"])[[0, 4, 1, 3, 2]], rtol=1e-7)


def test_the_content_decides_whatever_the_name_or_the_packing(read, write, tmp_path):
    content, expected = (HAVEN / "study.sav").read_bytes(), read(HAVEN / "study.sav")
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("STUDY.SAV", content)
    write(content, "folder/STUDY.SAV")
    for other in (write(content, "a.csv"), write(gzip.compress(content), "a.gz"), "a.zip", "folder"):
        assert read(tmp_path / other) == expected


def test_a_portable_file_is_read(read, tmp_path):
    pyreadstat.write_por(pd.DataFrame({"X": [1.5, None], "G": ["a", "b"]}), tmp_path / "a.por")
    assert read(tmp_path / "a.por") == {"X": [1.5, None], "G": ["a", "b"]}


@given(
    labels=st.dictionaries(st.integers(-3, 12), st.sampled_from(["a", "A", "b", "NA", "2", "true"]), min_size=1),
    codes=st.lists(st.integers(-3, 12), min_size=1, max_size=8),
    kind=st.sampled_from([*WRITERS]),
)
def test_a_factor_has_one_level_for_each_code_in_their_order(tmp_path_factory, labels, codes, kind):
    path = saved(tmp_path_factory.getbasetemp() / f"codes.{kind}", {"g": codes}, g=labels)
    with open_data(path) as source:
        column = source.read(labels=["g"])["g"].combine_chunks()
        if labels.keys().isdisjoint(codes):
            assert column.to_pylist() == codes
            return
        assert column.indices.to_pylist() == np.unique(codes, return_inverse=True)[1].tolist()
        levels = column.dictionary.to_pylist()
        assert len(set(levels)) == len(levels)
        assert all(text.startswith(labels.get(c, str(c))) for c, text in zip(codes, column.to_pylist(), strict=True))
        assert source.read(like={"g": levels})["g"].to_pylist() == column.to_pylist()


def test_partly_labelled_numbers_stay_numbers(read, path):
    saved(path, {"age": [30, 99, 41]}, age={99: "Refused"})
    assert read(path) == {"age": [30, 99, 41]}
    assert "99 is 'Refused'" in notes_of(path)
    assert "--missing age=99" in notes_of(path)
    assert read(path, labels=["age"]) == {"age": ["30", "Refused", "41"]}
    for code in (99, "Refused"):
        assert read(path, missing={"age": code}) == {"age": [30, None, 41]}
        assert read(path, like={"age": ["30", "41"]}, missing=[code]) == {"age": ["30", None, "41"]}


def test_two_codes_with_one_label_stay_apart(read, path):
    saved(path, {"g": [9, 1, 8]}, g={1: "a", 8: "Other", 9: "Other"})
    assert read(path) == {"g": ["Other (9)", "a", "Other (8)"]}


@pytest.mark.parametrize("first", [0, 1])
def test_the_higher_code_of_an_outcome_is_modelled(frame, path, first):
    saved(path, frame.assign(y=frame.y + first), y={first: "well", first + 1: "ill"})
    model = logreg.fit("y ~ x", path)
    assert list(model.classes) == ["well", "ill"]
    assert_allclose(model.coef, logreg.fit("y ~ x", frame).coef)


def test_an_ordinal_outcome_takes_the_order_of_its_codes(frame, path):
    model = logreg.fit("grade ~ x", saved(path, frame, grade=GRADES), family="ordinal")
    assert list(model.classes) == [*GRADES.values()]
    assert_allclose(model.coef, logreg.fit("grade ~ x", frame, family="ordinal").coef)


def test_prediction_reads_labels_or_codes_as_the_fit_did(frame, path):
    saved(path, frame, grade=GRADES)
    named = frame.assign(grade=frame.grade.map(GRADES))
    for formula, table in [("y ~ grade", named), ("y ~ grade", frame), ("y ~ C(grade)", frame)]:
        model = logreg.fit(formula, table)
        assert_allclose(model.predict_proba(path), model.predict_proba(table))
    for codes in (True, "GRADE", ["grade"]):
        assert_allclose(logreg.fit("y ~ grade", DataFile(path, codes=codes)).coef, logreg.fit("y ~ grade", frame).coef)
    with pytest.raises(ValueError, match="Did you mean 'grade'"):
        logreg.fit("y ~ x", DataFile(path, codes=["grde"]))


@pytest.mark.parametrize(
    "term",
    [
        *("I(grade == 2)", "I(grade > 1)", "I(grade %in% c(1, 2))", "log(grade)", "cut(grade, 2)"),
        *("factor(grade, levels=c(10, 2, 1), labels=c('a', 'b', 'c'))", "qcut(grade, 2)", "as.numeric(grade)"),
    ],
)
def test_a_formula_that_computes_with_codes_is_not_given_labels(frame, path, term):
    model = logreg.fit(f"y ~ {term}", saved(path, frame, grade=GRADES))
    expected = logreg.fit(f"y ~ {term}", frame)
    assert_allclose(model.coef, expected.coef)
    assert_allclose(model.predict_proba(path), expected.predict_proba(frame))


@pytest.mark.parametrize(
    "term", ["I(grade == 'fair')", "C(grade, levels=c('good', 'fair', 'poor'))", "fill(grade)", "lump(grade, 5)"]
)
def test_a_formula_that_works_on_labels_is_given_them(frame, path, term):
    named = frame.assign(grade=pd.Categorical(frame.grade.map(GRADES), [*GRADES.values()]))
    model, expected = logreg.fit(f"y ~ {term}", saved(path, frame, grade=GRADES)), logreg.fit(f"y ~ {term}", named)
    assert model.names == expected.names
    assert_allclose(model.predict_proba(path), expected.predict_proba(named))


def test_a_factor_stays_one_when_its_codes_choose_the_rows(frame, path):
    saved(path, frame.assign(kept=frame.x > -1).astype(float), grade=GRADES, kept={0: "no", 1: "yes"})
    expected = logreg.fit("y ~ C(grade)", frame[frame.grade != 2])
    for subset in ("grade != 2", "grade != 'fair'"):
        model = logreg.fit("y ~ grade", path, subset=subset)
        assert len(model.names) == 2 and model.names[1] in ("grade[T.10]", "grade[T.good]")
        assert_allclose(model.coef, expected.coef)
    assert logreg.fit("y ~ x", path, subset="kept").n_obs == (frame.x > -1).sum()
    assert_allclose(logreg.fit("y ~ x", path, weights="grade").coef, logreg.fit("y ~ x", frame, weights="grade").coef)


def test_the_command_copies_long_ids_and_labels(tmp_path, capfd):
    model, data = str(tmp_path / "model.json"), str(HAVEN / "study.sav")
    assert main(["fit", data, "ill ~ dose + edu", "--codes", "edu", "--save", model]) == 0
    assert logreg.load(model).names == ["Intercept", "dose", "edu"]
    assert logreg.evaluate(logreg.load(model), data)["log_loss"] == pytest.approx(
        logreg.load(model).deviance / 2 / logreg.load(model).n_obs
    )
    capfd.readouterr()
    assert main(["predict", model, data, "--keep", "id", "--keep", "ill"]) == 0
    first = READ["tables"]["study.sav"]["ill"]["values"][0]
    assert capfd.readouterr().out.splitlines()[1].startswith(f'"123456789001","{first}",')


@pytest.mark.parametrize("n_rows", [2048, 2500])
@pytest.mark.parametrize(
    "save",
    [
        pyreadstat.write_dta,
        pyreadstat.write_xport,
        pyreadstat.write_por,
        lambda frame, path: pyreadstat.write_sav(frame, path, row_compress=True),
        lambda frame, path: pyreadstat.write_sav(frame, path, compress=True),
    ],
)
def test_batches_add_up_to_the_file(frame, read, tmp_path, monkeypatch, save, n_rows):
    monkeypatch.setattr(statistical, "BATCH_CELLS", 1)
    save(frame[:n_rows].rename(columns=str.upper), tmp_path / "data")
    assert_allclose(pd.DataFrame(read(tmp_path / "data")), frame[:n_rows], rtol=1e-13)


def test_a_late_batch_decides_whether_all_values_have_labels(frame, path, monkeypatch):
    monkeypatch.setattr(statistical, "BATCH_CELLS", 1)
    monkeypatch.setattr(intake, "LARGE_BYTES", 1000)
    frame = frame.sort_values("grade", ascending=False)
    model = logreg.fit("y ~ grade", saved(path, frame, grade=GRADES))
    assert model.names == ["Intercept", "grade[T.fair]", "grade[T.good]"]
    assert_allclose(model.coef, logreg.fit("y ~ C(grade)", frame).coef)
    model = logreg.fit("y ~ grade", saved(path, frame, grade={2: "fair", 10: "good"}))
    assert_allclose(model.coef, logreg.fit("y ~ grade", frame).coef)


def test_the_files_of_a_folder_must_agree_on_their_labels(read, tmp_path):
    saved(tmp_path / "1.dta", {"g": [2]}, g={2: "a"})
    saved(tmp_path / "2.sav", {"g": [1]}, g={1: "b", 2: "a"})
    assert read(tmp_path) == {"g": ["a", "b"]}
    saved(tmp_path / "3.dta", {"g": [1]}, g={1: "a"})
    with pytest.raises(ValueError, match=r"code 1 means 'a' in .*3.dta, but 'b'"):
        read(tmp_path)


def test_a_date_is_known_by_any_of_its_formats(read, tmp_path):
    formats = {"a": "%tdDD/NN/CCYY", "b": "%tcDDmonCCYY_HH:MM", "c": "%tm"}
    pyreadstat.write_dta(pd.DataFrame({"a": [-1], "b": [6e4], "c": [3]}), tmp_path / "d", variable_format=formats)
    assert read(tmp_path / "d") == {"a": ["1959-12-31"], "b": ["1960-01-01 00:01:00"], "c": [3]}


def test_a_catalogue_is_found_or_asked_for(read, tmp_path, catalog):
    data = Path(shutil.copy(HAVEN / "study.sas7bdat.gz", tmp_path))
    assert set(read(data)["ill"]) == {1, 2}
    assert "YESNO, for which no labels were found" in notes_of(data)
    assert set(read(data, catalog=catalog)["ill"]) == {"Yes", "No"}
    with pytest.raises(FileNotFoundError):
        read(data, catalog=tmp_path / "absent")
    shutil.copy(catalog, tmp_path / "STUDY.SAS7BCAT")
    assert set(read(data)["ill"]) == {"Yes", "No"}


def test_an_encoding_can_be_given(read, tmp_path):
    pd.DataFrame({"g": ["да".encode("cp1251").decode("latin-1")]}).to_stata(tmp_path / "d", write_index=False)
    assert read(tmp_path / "d", encoding="windows-1251") == {"g": ["да"]}
    with pytest.raises(ValueError, match="--encoding"):
        read(tmp_path / "d", encoding="utf-8")


@pytest.mark.parametrize("name", READ["tables"])
def test_a_file_that_was_cut_short_is_refused(read, name):
    content = (HAVEN / name).read_bytes()
    content = gzip.decompress(content) if name.endswith(".gz") else content
    with pytest.raises(ValueError, match="damaged or incomplete"):
        read(content[: len(content) * 3 // 4 | 1])


def test_a_transport_file_of_two_tables_is_refused(read):
    content = (HAVEN / "study.xpt").read_bytes()
    with pytest.raises(ValueError, match="several data sets"):
        read(content + content[240:])


def test_the_extra_is_named(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(ImportError, match="'stats'"):
        read(HAVEN / "study.dta")
