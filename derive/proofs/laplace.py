"""The gradient of a mixed model's likelihood, by Laplace's method and by adaptive quadrature."""

from sympy import Expr, Matrix, S, Symbol, expand, eye, log, symbols

from .claims import Claim, Named, Parts, Section, equal

STORY = r"""
Write the random effects as $`b = \Lambda u`$ with $`u`$ standard normal, so that row $`i`$ has the predictor
$`z_i = \eta_i + a_i^T u`$, where $`\eta_i`$ is its fixed part and $`a_i`$ is its row of $`Z \Lambda`$. With $`f_i`$ for
the row's weighted loss, the likelihood is proportional to the integral of $`e^{-h}`$, where

```math
h(u) = \sum_i f_i(z_i) + \tfrac{1}{2} u^T u, \qquad \nabla h = \sum_i f_i' a_i + u, \qquad
H = I + \sum_i f_i'' a_i a_i^T.
```

Laplace's method takes minus the log-likelihood to be $`F = h + \frac{1}{2} \log \det H`$ at the mode $`\hat u`$. The
coefficients act on $`F`$ only through the $`\eta_i`$, and the variances only through the $`a_i`$, so the derivatives by
those two are all that is needed. They have three parts: $`h`$ changes, $`H`$ changes, and the mode moves. The family's
kernels supply $`f'`$, $`f''`$ and $`f'''`$.
"""
RESULT = r"""
The mode's movement leaves $`h`$ as it is, since $`\nabla h = 0`$ there, but it changes $`H`$. One solve covers that for
every parameter at once. Let

```math
c_i = \tfrac{1}{2} f_i''' \, a_i^T H^{-1} a_i, \qquad v = H^{-1} \sum_i c_i a_i, \qquad r_i = c_i - f_i'' a_i^T v.
```

The next two claims are checked from the two above and the chain rule, for three general rows with any losses and two
effects. Each side is a sum over rows and effects, so it has the same form at any size.
"""
HESSIAN = r"""
With one factor, the Hessian in the coefficients has a formula too. Let $`d_j`$ be the derivative by a coefficient as
the mode follows, and $`w_i = f_i'' - f_i''' a_i^T v + \frac{1}{2} f_i'''' a_i^T H^{-1} a_i`$. All other rows of the
Hessian are differences of the exact gradient.
"""
QUADRATURE = r"""
Adaptive quadrature replaces $`h(\hat u)`$ by $`-\log \sum_k \omega_k e^{-h(u_k)}`$, with nodes
$`u_k = \hat u + R t_k`$, where $`R`$ is upper triangular and $`R R^T = H^{-1}`$. Write $`E`$ for the mean over the
nodes, each weighted by its term of that sum. The nodes move with $`\hat u`$ and with $`R`$, which adds
$`E[\nabla h]^T d\hat u + \mathrm{tr}(M^T R^{-1} dR)`$ to the derivative, where $`M = R^T E[\nabla h \, t^T]`$.
Let $`\tilde M`$ be the symmetric matrix with the upper triangle of $`M`$, and $`B = R (I - \tilde M) R^T`$.
"""
CONCLUSION = r"""
So the formulas of Laplace's method hold with three changes: $`B`$ takes the place of $`H^{-1}`$ in $`c_i`$ and in
$`f_i'' H^{-1} a_i`$; $`E[\nabla h]`$ joins the sum in $`v`$; and the terms $`f_i'`$ and $`f_i' \hat u`$ become
$`E[f_i']`$ and $`E[f_i' u]`$. With one node, $`M = 0`$ and nothing changes.
"""


class _Model:
    """Some general rows at the mode. A loss's derivatives there are symbols, which the chain rule links."""

    def __init__(self, n: int, q: int) -> None:
        self.a, self.u = Matrix(n, q, symbols(f"a:{n}:{q}")), Matrix(symbols(f"u:{q}"))
        self.eta = Matrix(symbols(f"eta:{n}"))
        self.f = [Matrix(symbols(f"f{order}_:{n}")) for order in range(5)]
        self.H = eye(q) + self.a.T * Matrix.diag(*self.f[2]) * self.a
        self.inverse = Matrix(q, q, lambda j, k: Symbol(f"b{min(j, k)}{max(j, k)}"))  # any symmetric matrix
        self.gradient = self.a.T * self.f[1] + self.u

    def partial(self, expression: Expr, by: Symbol) -> Expr:
        """With the other arguments held, u among them."""
        moves = (self.eta + self.a * self.u).diff(by)
        links = (
            expression.diff(self.f[k][i]) * self.f[k + 1][i] * move for k in range(4) for i, move in enumerate(moves)
        )
        return expression.diff(by) + sum(links)

    def mode_move(self, by: Symbol) -> Matrix:
        return -self.inverse * self.gradient.applyfunc(lambda entry: self.partial(entry, by))

    def total(self, expression: Expr, by: Symbol) -> Expr:
        """As the mode follows."""
        followed = sum(self.partial(expression, u) * move for u, move in zip(self.u, self.mode_move(by), strict=True))
        return self.partial(expression, by) + followed

    def of_objective(self, by: Symbol) -> Expr:
        """The derivative of F: that of h with u held, as ∇h = 0, and Jacobi's formula."""
        change = self.H.applyfunc(lambda entry: self.total(entry, by))
        return self.partial(sum(self.f[0]), by) + (self.inverse * change).trace() / 2


def jacobi() -> Claim:
    t, entries, changes = Symbol("t"), symbols("h:3:3"), symbols("d:3:3")
    H, change = Matrix(3, 3, entries), Matrix(3, 3, changes)
    return equal(
        "Jacobi's formula, for a general 3 × 3 matrix. Each row's share of dH has rank one, so this needs only aᵀH⁻¹a.",
        Named(r"d \log \det H", log((H + t * change).det()).diff(t).subs(t, 0)),
        Named(r"\mathrm{tr}(H^{-1} dH)", (H.adjugate() * change).trace() / H.det()),
    )


def mode_stays() -> Claim:
    model = _Model(2, 2)
    model.inverse = model.H.adjugate() / model.H.det()
    return equal(
        "If the mode moves by −H⁻¹ ∂∇h, where ∂ is the change with u held, then ∇h stays at 0.",
        Named(r"\partial \nabla h + H \, d\hat u", model.total(model.gradient[0], model.a[0, 1])),
        S.Zero,
    )


def gradient() -> Parts:
    model = _Model(3, 2)
    a, u, f, inverse = model.a, model.u, model.f, model.inverse
    c = Matrix([f[3][i] * (a[i, :] * inverse * a[i, :].T)[0] / 2 for i in range(a.rows)])
    v = inverse * a.T * c
    r = c[0] - f[2][0] * a[0, :].dot(v)
    by_row = (f[1][0] + r) * u + f[2][0] * inverse * a[0, :].T - f[1][0] * v
    return [
        equal(
            "The derivative by a row's fixed part. Xᵀ times these is the gradient in the coefficients.",
            Named(r"\frac{\partial F}{\partial \eta_i}", model.of_objective(model.eta[0])),
            Named("f_i' + r_i", f[1][0] + r),
        ),
        equal(
            "The derivative by a row of ZΛ. Zᵀ times these is the gradient in Λ.",
            Named(r"\frac{\partial F}{\partial a_i}", model.of_objective(a[0, 0])),
            Named(r"(f_i' + r_i) \, \hat u + f_i'' H^{-1} a_i - f_i' v", by_row[0]),
        ),
    ]


def coefficient_hessian() -> Claim:
    model = _Model(3, 1)
    a, f, variance = model.a, model.f, model.inverse[0]
    v = variance**2 * sum(third * entry**3 for third, entry in zip(f[3], a, strict=True)) / 2
    weights = [f[2][i] - f[3][i] * a[i] * v + f[4][i] * a[i] ** 2 * variance / 2 for i in range(a.rows)]

    def along(by: Symbol) -> tuple[Expr, Matrix, Expr]:
        moves = (model.eta + a * model.u).applyfunc(lambda z: model.total(z, by))
        return model.mode_move(by)[0], moves, model.total(model.H[0], by)

    (mode, moves, change), (other_mode, other_moves, other_change) = map(along, model.eta[:2])
    slope = model.of_objective(model.eta[0])
    curve = model.total(slope, model.eta[1]) - slope.diff(variance) * variance**2 * other_change
    formula = (
        moves.dot(Matrix.diag(*weights) * other_moves) + mode * other_mode - variance**2 * change * other_change / 2
    )
    is_inverse = {f[2][0]: f[2][0] + expand((1 / variance - model.H[0]) / a[0] ** 2)}  # so that H is 1 / variance
    return equal(
        "The second derivative along two coefficients, checked for three general rows and one effect.",
        Named(r"\frac{\partial^2 F}{\partial \beta_j \partial \beta_k}", expand(curve.xreplace(is_inverse))),
        Named(
            r"\sum_i w_i \, d_j z_i \, d_k z_i + d_j \hat u^T d_k \hat u"
            r" - \tfrac{1}{2} \mathrm{tr}(H^{-1} d_j H \, H^{-1} d_k H)",
            expand(formula.xreplace(is_inverse)),
        ),
    )


def moving_nodes() -> Claim:
    t, M = Symbol("t"), Matrix(2, 2, symbols("m:2:2"))
    R, change = (Matrix(2, 2, symbols(f"{name}:2:2")).upper_triangular() for name in "rd")
    moved = R + t * change
    dH = (moved * moved.T).inv().diff(t).subs(t, 0)
    B = R * (eye(2) - Matrix(2, 2, lambda j, k: M[min(j, k), max(j, k)])) * R.T
    whole = (M.T * R.inv() * change).trace() + (R * R.T * dH).trace() / 2
    return equal(
        "For any R, dR and M of two effects, the nodes' change of scale and the determinant are one trace.",
        Named(r"\mathrm{tr}(M^T R^{-1} dR) + \tfrac{1}{2} \mathrm{tr}(H^{-1} dH)", whole),
        Named(r"\tfrac{1}{2} \mathrm{tr}(B \, dH)", (B * dH).trace() / 2),
    )


def section() -> Section:
    parts: Parts = [STORY, jacobi(), mode_stays(), RESULT, *gradient(), HESSIAN, coefficient_hessian()]
    parts += [QUADRATURE, moving_nodes(), CONCLUSION]
    return Section("The gradient of a mixed model's likelihood", parts)
