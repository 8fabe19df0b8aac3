"""A fitted model as users see it. Each method hands the `Fit` to the code that does the work."""

import os
from collections.abc import Sequence
from copy import copy
from typing import TYPE_CHECKING, Any

import numpy as np

from logreg.data.new_rows import Observed
from logreg.inference import influence, nested, tables
from logreg.inference.fit import Fit
from logreg.inference.hypotheses import HypothesisTest, wald_test
from logreg.inference.parameters import parameter_table
from logreg.inference.predictions import Interval
from logreg.model import prediction
from logreg.model.checks import with_alarms
from logreg.model.display import Summary
from logreg.model.summary import summarise, title

if TYPE_CHECKING:
    import pandas as pd


def _of_fit(name: str, doc: str) -> Any:
    return property(lambda model: copy(getattr(model._fit, name)), doc=doc)


class Model:
    """What `logreg.fit` and `logreg.load` return.

    The summary, the Wald tables and predictions need no training rows. The other methods read them, and a model
    that was loaded or unpickled does not have them.
    """

    names = _of_fit("names", "The coefficients' names.")
    coef = _of_fit("coef", "In the order of `names`, NaN if aliased; a multinomial has a row for each later class.")
    aliased = _of_fit("aliased", "The columns that have no estimate, being collinear with earlier ones.")
    loglik = _of_fit("loglik", "The log-likelihood at the estimate, without any penalty.")
    deviance = _of_fit("deviance", "Twice the log-likelihood's shortfall from the saturated model's.")
    null_deviance = _of_fit("null_deviance", "The deviance with only the intercept and the offset.")
    aic = _of_fit("aic", "Akaike's criterion. NaN with a penalty or sampling weights, where it does not apply.")
    bic = _of_fit("bic", "Schwarz's criterion. NaN where `aic` is.")
    pseudo_r2 = _of_fit("pseudo_r2", "McFadden's: 1 − the log-likelihood of the single trials / the null model's.")
    alpha = _of_fit("alpha", "The penalty's strength, as it was given or chosen.")
    n_obs = _of_fit("n_obs", "The number of rows used.")
    history = _of_fit("history", "The objective at each of the solver's iterations.")
    converged = _of_fit("converged", "False if max_iter stopped the solver.")

    def __init__(self, fit: Fit) -> None:
        self._fit = fit

    def __repr__(self) -> str:
        fit = self._fit
        return f"<Model: {title(fit)}; {fit.outcome if fit.coding is None else fit.coding.formula}; {fit.n_obs:,} rows>"

    def __reduce__(self) -> tuple:
        """A pickle goes where the data should not, so it leaves the training rows behind."""
        return type(self), (with_alarms(self._fit).without_rows(),)

    def __copy__(self) -> "Model":
        return type(self)(self._fit)

    def __deepcopy__(self, memo: dict) -> "Model":
        """Nothing changes a fit, so a copy shares it, with its reference to the rows."""
        return self.__copy__()

    # Estimates

    @property
    def classes(self) -> np.ndarray:
        return np.array(self._fit.classes)

    @property
    def cutpoints(self) -> np.ndarray | None:
        positions = self._fit.places.of_cutpoints()
        return self._fit.theta[positions] if len(positions) else None

    @property
    def parameters(self) -> "pd.DataFrame":
        """The likelihood's further parameters on their own scale. One that varies by a formula is in `coef`."""
        return self.parameter_table()

    @property
    def se(self) -> np.ndarray:
        return self._fit.require_covariance().errors_at(self._fit.positions)

    @property
    def cov(self) -> np.ndarray:
        """The covariance of `coef.ravel()`."""
        return self._fit.require_covariance().matrix(self._fit.positions.ravel())

    @property
    def cv(self) -> "pd.DataFrame | None":
        """With alpha="cv", each alpha that was tried, its mean held-out loss, and that mean's standard error."""
        import pandas as pd

        search = self._fit.cv
        return search and pd.DataFrame({"alpha": search.alphas, "loss": search.losses, "se": search.errors})

    @property
    def rows(self) -> np.ndarray:
        """Marks the input's rows that were used."""
        return self._fit.require_training("rows").marks("rows").copy()

    # Inference. `method` is "wald" or "profile"; by default Wald's, but for Firth's method with the rows at hand.

    def summary(self, level: float = 0.95, method: str | None = None) -> Summary:
        return summarise(self._fit, level, method)

    def table(self, level: float = 0.95, method: str | None = None) -> "pd.DataFrame":
        """Coefficients with errors, tests and intervals. With "profile" the tests are likelihood ratios."""
        return tables.coefficient_table(self._fit, level, method).frame()

    def cutpoint_table(self, level: float = 0.95, method: str | None = None) -> "pd.DataFrame":
        return tables.cutpoint_table(self._fit, level, method).frame().drop(columns=["z", "p"], errors="ignore")

    def parameter_table(self, level: float = 0.95, method: str | None = None) -> "pd.DataFrame":
        """`parameters`, with intervals of another level or method."""
        return parameter_table(self._fit, level, method).frame()

    def odds_ratios(self, level: float = 0.95, method: str | None = None) -> "pd.DataFrame":
        """exp(coef) for each slope, with its interval."""
        return tables.odds_ratio_table(self._fit, level, method).frame()

    def conf_int(self, level: float = 0.95, method: str | None = None) -> np.ndarray:
        """The lower and upper limit of each coefficient, by "wald" or "profile"."""
        return tables.intervals(self._fit, self._fit.positions, level, tables.chosen_method(self._fit, method))

    def lr_test(self, smaller: "Model") -> nested.Test:
        """The likelihood-ratio test against a model nested in this one and fitted on the same rows."""
        return nested.lr_test(self._fit, fit_of(smaller, "lr_test()"))

    def drop1(self) -> "pd.DataFrame":
        """A test of each term that no interaction contains."""
        return nested.drop1(self._fit).frame().astype({"df": int})

    def wald_test(self, *hypotheses: str | Sequence[str]) -> HypothesisTest:
        """A joint test of terms, such as "race", and linear restrictions, such as "2 * a - b = 0"; or of all slopes."""
        return wald_test(self._fit, hypotheses)

    # Comparisons. `by` names subgroups of the rows, and `at` maps variables to one value or several for all rows.

    def margins(
        self, variable: Any = None, values: Any = None, *, by: Any = None, at: Any = None, level: float = 0.95
    ) -> "pd.DataFrame":
        """The mean prediction with every row set to each value of a variable, or of a list of them."""
        from logreg.inference.comparisons import margins

        return margins(self._fit, variable, values, by, at, level)

    def compare(
        self, variable: str, values: Any = None, scale: str = "difference",
        *, step: float | None = None, by: Any = None, at: Any = None, level: float = 0.95,
    ) -> "pd.DataFrame":  # fmt: skip
        """The "difference", "ratio" or "odds_ratio" of each value against the first, or of a number moved by `step`.

        For the two ratios, `se` is that of the logarithm.
        """
        from logreg.inference.comparisons import compare

        return compare(self._fit, variable, values, step, scale, by, at, level)

    def marginal_effects(
        self, level: float = 0.95, variables: Sequence[str] | None = None, *, by: Any = None, at: Any = None
    ) -> "pd.DataFrame":
        """Each variable's average effect on the probability: a slope, or a change for a factor or a 0/1 number."""
        from logreg.inference.effects import marginal_effects

        return marginal_effects(self._fit, level, variables, by, at)

    def effect(
        self, variable: str, values: Any = None, level: float = 0.95, *, by: Any = None, at: Any = None
    ) -> "pd.DataFrame":
        """The prediction along one variable for each value of `by`, the others at their mean or commonest level."""
        from logreg.inference.curves import curve

        return curve(self._fit, variable, values, level, by, at)

    def residuals(self, kind: str = "deviance") -> np.ndarray:
        """The "deviance", "pearson" or "response" residual of each row used."""
        return influence.residuals(self._fit, kind)

    def influence(self) -> "pd.DataFrame":
        """Each row's fitted value, residuals, leverage and Cook's distance, by its pandas label or its position."""
        return influence.influence(self._fit)

    def check(self) -> "pd.DataFrame":
        """Goodness of fit, events per parameter, collinearity and proportional odds, each with a sentence."""
        from logreg.model.check_table import check

        return check(self._fit)

    def validate(self, bootstrap: int = 200, seed: int | None = 0) -> "pd.DataFrame":
        """The loss, the AUC and the calibration on the fit's rows, corrected for optimism by this many refits."""
        from logreg.model.validation import validate

        return validate(self._fit, bootstrap, seed)

    # Prediction. Without `new`, for the rows used in the fit. A level that the fit never saw is an "error", makes its
    # row "missing", or gets the "average" of the known levels' coefficients, as `unseen` says.

    def predict_proba(self, new: Any = None, *, offset: Any = None, unseen: str = "error") -> np.ndarray:
        """A column for each class; NaN in a row that has a missing value or is not estimable."""
        if not self._fit.classes:
            raise ValueError("the outcome is a number, so it has no classes; predict() gives its mean")
        return prediction.predict(self._fit, new, offset, unseen)

    def predict(
        self, new: Any = None, threshold: float = 0.5, *, offset: Any = None, unseen: str = "error"
    ) -> np.ndarray:
        """Of two classes the second, where its probability exceeds `threshold`; of more, the likeliest; or the mean."""
        return prediction.classify(self.classes, prediction.predict(self._fit, new, offset, unseen), threshold)

    def predict_interval(
        self, new: Any = None, level: float = 0.95, *, offset: Any = None, unseen: str = "error"
    ) -> Interval:
        """The probabilities with their confidence limits, each in the shape of `predict_proba`."""
        return prediction.predict_interval(self._fit, new, level, offset, unseen)

    def observed(self, new: Any = None, *, unseen: str = "error") -> Observed:
        """The outcomes and weights to hold against `predict_proba(new)`."""
        return prediction.observed(self._fit, new, unseen)

    def export(self, to: str, **options: Any) -> Any:
        """The scoring function as text for "sql" and "python", or as bytes for "onnx"."""
        from logreg.model.export import export

        return export(self._fit, to, **options)

    def save(self, path: str | os.PathLike) -> None:
        """Write the model as JSON, without its rows; `logreg.load` reads it back."""
        from logreg.model.saving import document, state

        document.write(self, state.state_of(self._fit), path)


def fit_of(model: Any, purpose: str = "This") -> Fit:
    """The fit behind a model, for the package's own use."""
    if not isinstance(model, Model):
        raise ValueError(f"{purpose} needs a Model from logreg.fit, not a {type(model).__name__}")
    return model._fit
