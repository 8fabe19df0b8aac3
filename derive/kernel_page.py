"""docs/kernels.md: each kernel's steps, what is proved of them, and the errors that were measured."""

from .approximations import polynomials
from .links import all_links
from .proofs import firth, kernels
from .proofs.claims import Section
from .report import paragraphs

STABLE = """
A formula that is right on paper can overflow, or subtract two nearly equal numbers and keep only their
rounding errors. So each kernel is a list of steps chosen to do neither. `where(c, a, b)` is `a` if `c` holds
and otherwise `b`, and `times(a, b)` is a product that is 0 when `a` is, even if `b` is infinite.

**Proved**, in exact arithmetic, is each line marked ✓. A condition only picks the form that rounds best, so an
identity is proved for both outcomes of each one. Some functions are implemented on part of the line only, and
interval arithmetic shows that each call stays there. The proofs trust SymPy's arithmetic and its derivatives.

**Measured**, in floating point, is all that lies after the steps: the printer, the compiler, the elementary
functions and rounding. `make regenerate` compiles each kernel and compares it with mpmath's value of the stated
likelihood, at a few hundred points with $`|z|`$ up to 700. It writes nothing unless every bound holds. The tests
repeat part of that without fused multiply-add. A bound is evidence from those points, not a theorem. One ulp is the gap
between a result and the next float, at most 2.2e-16 of its size.

- A result that passes through zero is measured against at least 1. These are the slope at a fractional $`y`$,
  $`(\\log W)'`$, and `d_eta` of a middle class.
- The third and fourth derivatives, in the kernel `curvature`, are measured against four times the larger of
  their own size and $`(1 + z^2) L''`$.
- The differences of scores, and of a cutpoint and $`\\eta`$, are taken as exact. Rounding one is no worse
  than rounding a score.
- A class with one cutpoint has the bound of an interval with both ends there.
- A result below 1e-300 is only required to be that small.
"""

GAMMA = """
A likelihood of one's own may also need $`\\log(e^a + e^b)`$, for a mixture, and $`\\log \\Gamma`$ with its
derivatives. Those move their argument up by 10, with $`\\Gamma(x + 1) = x \\, \\Gamma(x)`$, and then sum ten terms
of Stirling's series. A difference such as $`\\log \\Gamma(x + n) - \\log \\Gamma(x)`$ is one function,
`log_rising`, which subtracts term by term on paper and so keeps its digits for any $`x`$. They are measured for
arguments from 1e-12 to 1e12: digamma against at least 3, and `log_rising` against at least $`3n`$.
"""

MEASURED = """## Measured errors

These are the largest errors, in ulps, that the last `make regenerate` found. They vary a little with the CPU.
Where a bound above has a factor, the error has been divided by it.

| Module | Function | Largest error | Bound |
| --- | --- | --- | --- |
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
    return Section("The elementary functions", [FUNCTIONS + rows, GAMMA, *kernels.general_claims()])


def sections() -> list[Section]:
    links = all_links()
    return [
        Section("What is proved, and what is measured", [STABLE]),
        *map(kernels.link_section, links),
        firth.section(),
        kernels.multinomial_section(),
        kernels.ordinal_section(links),
        _functions(),
    ]


def markdown(errors: str = "") -> str:
    head = "<!-- Written by `python -m logreg.derive --write`. Do not edit. -->\n# The kernels\n"
    return "\n".join(
        [head, *(f"## {section.title}\n\n{paragraphs(section.parts)}" for section in sections()), MEASURED + errors]
    )
