"""What a family hands back: SymPy objects, a derivation to read, and source that stands alone."""

from typing import Any


class Markdown(str):
    """Text that a notebook renders and a terminal shows as it is."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_markdown_(self) -> str:
        return self.replace("```math\n", "$$\n").replace("\n```\n", "\n$$\n").replace("$`", "$").replace("`$", "$")


class Maths:
    """Derivatives here are the log-likelihood's, by the linear predictor and each parameter on its own scale.

    SymPy is imported only when they are asked for.
    """

    def _statement(self) -> tuple[Any, tuple]:
        """The statement, and the user's symbol for each of its variables."""
        raise NotImplementedError

    def _kernel_report(self) -> list[str]:
        raise NotImplementedError

    def _in_own_symbols(self, order: int) -> Any:
        from .notebook import in_own_symbols

        return in_own_symbols(*self._statement(), order)

    @property
    def symbols(self) -> tuple:
        """The linear predictor, the outcome, the parameters and the columns."""
        return self._statement()[1]

    @property
    def log_likelihood(self) -> Any:
        return self._in_own_symbols(0)

    @property
    def gradient(self) -> Any:
        """A SymPy column, by (eta, *parameters)."""
        return self._in_own_symbols(1)

    @property
    def hessian(self) -> Any:
        """A SymPy matrix, by (eta, *parameters)."""
        return self._in_own_symbols(2)

    def code(self, language: str = "numpy") -> str:
        """Source in "numpy", "numba" or "c" for log_likelihood, gradient and hessian, in their stable forms."""
        from .standalone import source

        statement, symbols = self._statement()
        return source(statement, [symbol.name for symbol in symbols], language)

    def report(self) -> Markdown:
        """The derivation, the error that was measured and the kernel's source."""
        from .notebook import blocks

        return Markdown("\n\n".join([*blocks(*self._statement()), "## The kernel", *self._kernel_report()]) + "\n")

    def _repr_markdown_(self) -> str:
        from .notebook import blocks

        return Markdown("\n\n".join(blocks(*self._statement())) + "\n")._repr_markdown_()
