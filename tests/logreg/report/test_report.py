import re
from base64 import b64decode
from html.parser import HTMLParser
from itertools import pairwise
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import logreg
from logreg.model.model import fit_of
from logreg.report import render_report, write_report
from logreg.report.wording import meanings, number


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=600), "z": rng.gamma(2, size=600)})
    table = table.assign(g=rng.choice(list("abc"), 600), h=rng.choice(["f", "m"], 600))
    score = table["x"] * (1 + (table["h"] == "m")) - 0.5 * table["z"] + 1 + rng.logistic(size=600)
    return table.assign(y=np.where(score > 0, "yes", "no"), k=np.digitize(score, [-1, 1]), n=3)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.images, self.text = set(), {}, ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            kind, content = dict(attributes)["src"].split(",")
            assert kind == "data:image/svg+xml;base64"
            self.images[dict(attributes)["alt"]] = ElementTree.fromstring(b64decode(content))

    def handle_data(self, data):
        self.text += data


def sentence(model, name):
    return {line.name: line.sentence for line in meanings(fit_of(model), model.odds_ratios())}[name]


def odds(model, **values):
    row = {"x": 0.7, "z": 1.3, "g": "c", "h": "m"} | values
    no, yes = model.predict_proba({name: [value] for name, value in row.items()})[0]
    return yes / no


@pytest.mark.parametrize(
    ("formula", "name", "words", "before", "after"),
    [
        ("x + g", "x", "for each increase of 1 in x", {"x": 2}, {"x": 3}),
        ("x + C(g)", "C(g)[T.c]", "for g = c rather than a", {"g": "a"}, {"g": "c"}),
        ("log2(z)", "log2(z)", "for each doubling of z", {"z": 3}, {"z": 6}),
        ("log(z)", "log(z)", "for each 2.718-fold increase in z", {"z": 1}, {"z": np.e}),
        ("log(z, 3)", "log(z, 3)", "for each increase of 1 in log(z, 3)", {"z": 1}, {"z": 3}),
        ("sqrt(z)", "sqrt(z)", "for each increase of 1 in sqrt(z)", {"z": 1}, {"z": 4}),
        ("x * h", "x", "for each increase of 1 in x, when h is f", {"h": "f"}, {"h": "f", "x": 1.7}),
        ("x * h", "h[T.m]", "for h = m rather than f, when x is 0", {"x": 0, "h": "f"}, {"x": 0}),
        ("h + h:x", "h[m]:x", "for each increase of 1 in x, when h is m", {"x": 0}, {"x": 1}),
        (
            "g * h * x",
            "g[T.b]",
            "for g = b rather than a, when h is f and x is 0",
            {"g": "a", "h": "f", "x": 0},
            {"g": "b", "h": "f", "x": 0},
        ),
    ],
)
def test_a_sentence_is_true_of_the_predictions(table, formula, name, words, before, after):
    model = logreg.fit(f"y ~ {formula}", table)
    ratio = number(odds(model, **after) / odds(model, **before))
    assert sentence(model, name) == f"The odds of y = yes are multiplied by {ratio} {words}."


def test_an_interaction_is_a_ratio_of_ratios(table):
    model = logreg.fit("y ~ g * h", table)
    among = {h: odds(model, g="c", h=h) / odds(model, g="a", h=h) for h in "fm"}
    assert sentence(model, "g[T.c]:h[T.m]") == (
        "The odds ratio for g = c rather than a "
        f"is itself multiplied by {number(among['m'] / among['f'])} for h = m rather than f."
    )


def test_without_an_intercept_a_level_has_odds_and_no_ratio(table):
    model = logreg.fit("y ~ 0 + g + x + h", table)
    wanted = number(odds(model, g="b", x=0, h="f"))
    assert sentence(model, "g[b]") == (
        f"Not a ratio, as the model has no intercept: the odds of y = yes are {wanted} "
        "when g is b and every other term is 0."
    )


@pytest.mark.parametrize(
    ("formula", "name", "words"),
    [
        ("x + I(x**2)", "x", "no meaning alone"),
        ("poly(x, 2)", "poly(x, 2)[1]", "no meaning alone"),
        ("z + offset(log(z))", "z", "no meaning alone"),
        ("x + I(2 * x)", "I(2 * x)", "No estimate"),
        ("scale(x)", "scale(x)", "one standard deviation in x"),
        ("scale(x, True, False)", "scale(x, True, False)", "increase of 1 in scale("),
    ],
)
def test_a_sentence_claims_no_more_than_holds(table, formula, name, words):
    assert words in sentence(logreg.fit(f"y ~ {formula}", table), name)


def test_sentences_for_three_classes(table):
    multinomial, ordinal = (logreg.fit("k ~ z + x", table, family=kind) for kind in ("multinomial", "ordinal"))
    p = multinomial.predict_proba({"x": [0, 1], "z": [1, 1]})
    ratio = number(p[1, 2] / p[1, 0] / (p[0, 2] / p[0, 0]))
    assert f"odds of k = 2 against 0 are multiplied by {ratio} for" in sentence(multinomial, "2: x")
    below = ordinal.predict_proba({"x": [0, 1], "z": [1, 1]}).cumsum(axis=1)[:, :2]
    for before, after in ((1 - below) / below).T:
        assert f"above any given level are multiplied by {number(after / before)} for" in sentence(ordinal, "x")


@pytest.mark.parametrize(
    ("ratio", "text"),
    [
        (2.2345, "2.23"),
        (1.00227, "1.0023"),
        (0.5, "0.500"),
        (123.4, "123"),
        (12345.6, "12,346"),
        (np.inf, "inf"),
    ],
)
def test_a_ratio_near_one_keeps_its_digits(ratio, text):
    assert number(ratio) == text


@pytest.mark.parametrize(
    ("outcome", "options", "images", "words"),
    [
        ("y", {}, "odds effect ROC calibration influence", "95% Wald"),
        ("y", {"firth": True}, "odds effect ROC calibration influence", "95% profile"),
        ("k", {"trials": "n"}, "odds effect ROC calibration influence", "odds of a success"),
        ("y", {"link": "probit"}, "effect ROC calibration influence", "has no odds ratios"),
        ("y", {"alpha": 1.0}, "odds effect ROC calibration", "have no intervals"),
        ("k", {"family": "multinomial"}, "odds effect ROC calibration", "against 0"),
        ("k", {"family": "ordinal"}, "odds effect ROC calibration", "above any given level"),
    ],
)
def test_the_plots_suit_the_model(table, outcome, options, images, words):
    page = Page(render_report(logreg.fit(f"{outcome} ~ x", table, **options), bootstrap=0))
    assert [re.search("odds|effect|ROC|calibration|influence", name)[0] for name in page.images] == images.split()
    assert words in page.text
    assert "left out" not in page.text


def test_a_loaded_model_has_what_needs_no_rows(table, tmp_path):
    logreg.fit("y ~ x", table).save(tmp_path / "model.json")
    page = Page(render_report(logreg.load(tmp_path / "model.json")))
    assert list(page.images) == ["The plot of the odds ratios", "The effect of x"]
    assert "need the rows of the fit" in page.text


def test_users_text_stays_text_and_nothing_is_fetched(table, tmp_path):
    name, level = '<script src="x"></script>', "{{ 7 * 7 }} $年$ <i>\x07"
    renamed = pd.DataFrame({name: table["h"].replace("m", level), "y": table["y"].replace("yes", "z<u>")})
    figures, settings = plt.get_fignums(), dict(plt.rcParams)
    write_report(logreg.fit("y ~ .", renamed), tmp_path / "report.html", title="<b>Trial</b>")
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    page = Page(html)
    assert not page.tags & {"script", "i", "u", "b", "link"}
    assert all(text in page.text for text in (name, level, "z<u>", "<b>Trial</b>"))
    assert any("$年$ <i>" in text for image in page.images.values() for text in image.itertext())
    assert "://" not in html
    assert (plt.get_fignums(), dict(plt.rcParams)) == (figures, settings)


def test_a_failure_leaves_the_old_file(table, tmp_path):
    (tmp_path / "report.html").write_text("old")
    with pytest.raises(ValueError, match="needs a Model"):
        write_report(logreg.LogisticRegression(), tmp_path / "report.html")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.filterwarnings("error")
def test_a_report_warns_of_nothing_and_gives_the_reason_for_a_gap(survey):
    data = survey.assign(h=np.where((survey.u > 1.4) & (survey.g != "c"), "v", "u"))
    page = " ".join(render_report(logreg.fit("y ~ g * h", data), bootstrap=0).split())
    assert "The effect of g has gaps" in page
    assert "The calibration plot is left out" not in page


def rows_of(html):
    return [re.findall(r"<t[dh][^>]*>([^<]*)", row) for row in re.findall(r"<tr.*?</tr>", html, flags=re.DOTALL)]


def test_it_has_the_table_the_adjusted_risks_and_the_scores(table):
    data = table.assign(g=table["g"].map({"a": "5-9", "b": "10-14", "c": "15+"}))
    model = logreg.fit("y ~ g + k", data.assign(k=np.arange(600) % 3))
    rows = rows_of(render_report(model, bootstrap=20, seed=3))
    assert logreg.table(model, crude=True).to_frame().iloc[0].tolist() in rows
    risks = [model.predict_proba(data.assign(g=g, k=np.arange(600) % 3))[:, 1].mean() for g in ("5-9", "10-14")]
    first, second = next((row, after) for row, after in pairwise(rows) if row[:2] == ["g", "5-9"] and len(row) == 5)
    shown = [float(cell.split()[0].replace("−", "-")) for cell in first[2:]]
    expected = [round(100 * risks[0], 1), round(100 * (risks[0] - risks[1]), 1), round(risks[0] / risks[1], 2)]
    assert (shown, second[1], second[3:]) == (expected, "10-14", ["reference"] * 2)
    assert [row[1] for row in rows if row[3:] == ["reference"] * 2] == ["10-14", "0"]
    auc = next(row for row in rows if row[0] == "AUC")
    assert auc[1] == "{:.3f} ({:.3f} to {:.3f})".format(*logreg.evaluate(model).to_frame().loc["auc"])
    assert auc[-1] == f"{model.validate(bootstrap=20, seed=3).loc['auc', 'corrected']:.3f}"


def test_rows_that_changed_after_the_fit_leave_notes(table):
    X = table[["x"]].to_numpy(copy=True)
    model = logreg.fit(X, table["y"])
    X *= 2
    assert "The table is left out" in render_report(model)


def test_a_check_that_fails_badly_heads_the_page(table):
    counts = table.assign(s=20 * (table["y"] == "yes"))
    top = render_report(logreg.fit("s ~ h", counts, trials=20), bootstrap=0).split("<h2>")[0]
    assert "overdispersion" in top
    assert "fail badly" not in render_report(logreg.fit("y ~ h", table), bootstrap=0)


def test_a_survey_and_a_pooled_model_are_named_and_nothing_is_left_out(table):
    data = table.assign(psu=np.arange(600) % 20, stratum=np.arange(600) % 2)
    survey = logreg.fit("y ~ h", data, sampling_weights="z", sampling_strata="stratum", cluster="psu")
    pooled = logreg.pool([logreg.fit("y ~ x", data.assign(x=data["x"] + k * data["z"])) for k in (0, 0.1)])
    for model, words in ((survey, "20 clusters in 2 strata"), (pooled, "over 2 imputed data sets")):
        text = Page(render_report(model, bootstrap=5)).text
        assert words in text
        assert "Risk ratio" in text
        assert "left out" not in text
