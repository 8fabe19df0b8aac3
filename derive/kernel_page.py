"""docs/kernels.md: each kernel's steps, what is proved of them, and the errors that were measured."""

from .approximations import polynomials
from .links import all_links
from .proofs import firth, kernels
from .proofs.claims import Section
from .report import paragraphs

STABLE = """
A formula that is right on paper can overflow, or subtract two nearly equal numbers and keep only their
rounding errors. So each kernel is a list of steps chosen to do neither. `where(c, a, b)` is `a` if `c` holds
and otherwise `b`, and `times(a, b)` is a product that is 0 when `a` is, even if `b` is infinite. A condition
only picks the form that rounds best: the proofs follow both outcomes of each one.

The proofs are about exact arithmetic. The error bounds are about floating point, and are measured: the tests
compare each compiled kernel with mpmath, for $`|z|`$ up to 700, with and without fused multiply-add. One ulp
is the gap between a result and the next float, at most 2.2e-16 of its size.

- A result that passes through zero is measured against its neighbourhood. For the slope at a fractional $`y`$
  that is the size of its two terms; for $`(\\log W)'`$, and for `d_eta` of a middle class, it is at least 1.
- The differences of scores, and of a cutpoint and $`\\eta`$, are taken as exact. Rounding one is no worse
  than rounding a score.
- A class with one cutpoint has the bound of an interval with both ends there.
- A result below 1e-300 is only required to be that small.
"""

FUNCTIONS = """
A loop that calls the C library's `exp` or `log1p` handles one row at a time. The kernels call their own,
which have no branches, so that the compiler handles four or eight rows with each instruction.

For `exp`, write $`x = k \\log 2 + r`$ with a whole number $`k`$; then $`e^x = 2^k e^r`$, and $`2^k`$ is a
pattern of bits. For the logarithm, write $`1 + x = 2^k (1 + f)`$; then
$`\\log(1 + f) = 2 \\, \\mathrm{atanh}(s)`$ with $`s = f / (2 + f)`$. What remains is a smooth function on a
short interval, which `derive/approximations.py` interpolates at Chebyshev's nodes.

| Function | Terms | Relative error of the polynomial |
| --- | --- | --- |
"""


def _functions() -> Section:
    rows = "".join(
        f"| {p.target.replace('|', '&#124;')} | {len(p.coefficients)} | {p.error:.0e} |\n" for p in polynomials()
    )
    return Section("The elementary functions", [FUNCTIONS + rows])


def sections() -> list[Section]:
    links = all_links()
    return [
        Section("Stable forms and error bounds", [STABLE]),
        *map(kernels.link_section, links),
        firth.section(),
        kernels.multinomial_section(),
        kernels.ordinal_section(links),
        _functions(),
    ]


def markdown() -> str:
    head = "<!-- Written by `python -m logreg.derive --write`. Do not edit. -->\n# The kernels\n"
    return "\n".join([head, *(f"## {section.title}\n\n{paragraphs(section.parts)}" for section in sections())])
