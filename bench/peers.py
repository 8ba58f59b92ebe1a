"""The peers, each set up as its best users would set it up."""

import numpy as np
import scipy.optimize
from scipy.special import expit

BATCH = 256


def network_weights(sizes, seed=0):
    rng = np.random.default_rng(seed)
    return [
        (rng.normal(0, inputs**-0.5, (inputs, units)).astype("f4"), np.zeros(units, "f4"))
        for inputs, units in zip(sizes, [*sizes[1:], 1], strict=True)
    ]


def jax_trainer(data, weights, terms, limits, dual_step):
    """A whole epoch of Adam and dual ascent as one compiled scan.

    `terms(weights, *batch)` gives the loss and the constrained means. Returns
    `train(epochs, rate)`, which runs with cosine decay and gives the weights.
    """
    import jax
    import jax.numpy as jnp

    data, steps = [jnp.asarray(array, "f4") for array in data], len(data[0]) // BATCH

    def lagrangian(weights, multipliers, batch):
        loss, means = terms(weights, *batch)
        return loss + multipliers @ (means - limits), means - limits

    @jax.jit
    def epoch(state, order, data, rate, total):
        def step(state, rows):
            weights, first, second, multipliers, t = state
            batch = [array[rows] for array in data]
            gradient, excess = jax.grad(lagrangian, has_aux=True)(weights, multipliers, batch)
            first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first, gradient)
            second = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, second, gradient)
            size = rate * (1 + jnp.cos(jnp.pi * (t - 1) / total)) / 2
            size *= jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t)
            weights = jax.tree.map(
                lambda w, m, v: w - size * m / (jnp.sqrt(v) + 1e-8), weights, first, second
            )
            multipliers = jnp.maximum(multipliers + dual_step * excess, 0)
            return (weights, first, second, multipliers, t + 1), None

        return jax.lax.scan(step, state, order)[0]

    def train(epochs, rate=0.01):
        rng, zeros = np.random.default_rng(0), jax.tree.map(np.zeros_like, weights)
        state = (weights, zeros, zeros, np.zeros(len(limits), "f4"), np.float32(1))
        for _ in range(epochs):
            order = rng.permutation(len(data[0]))[: steps * BATCH].reshape(steps, BATCH)
            state = epoch(state, order.astype("i4"), data, rate, float(epochs * steps))
        return jax.block_until_ready(state[0])

    train(2)  # compiles
    return train


def counterfactual_terms(column):
    """Log-loss and the KL between a 0/1 column's two views, which share the first product."""
    import jax
    import jax.numpy as jnp

    def terms(weights, x, y):
        (w, b), (v, c) = weights
        without = x @ w + b - x[:, column, None] * w[column]
        one = (jax.nn.sigmoid(without + w[column]) @ v + c)[:, 0]
        zero = (jax.nn.sigmoid(without) @ v + c)[:, 0]
        own = jnp.where(x[:, column] == 1, one, zero)
        kl = jax.nn.sigmoid(one) * (one - zero) - jax.nn.softplus(one) + jax.nn.softplus(zero)
        return jnp.mean(jax.nn.softplus(own) - y * own), jnp.mean(kl)[None]

    return terms


def group_terms(activation, weights, x, y, shares):
    """Log-loss of a network, over all rows and in each group."""
    import jax

    for w, b in weights[:-1]:
        x = getattr(jax.nn, activation)(x @ w + b)
    scores = (x @ weights[-1][0] + weights[-1][1])[:, 0]
    losses = jax.nn.softplus(scores) - y * scores
    return losses.mean(), losses @ shares / len(y)


def cooper_epoch(X, y, column, units, limit):
    """A function that runs one epoch of the counterfactual problem."""
    import cooper
    import torch
    from torch.nn.functional import softplus

    torch.set_num_threads(1)
    X, y = torch.tensor(X, dtype=torch.float32), torch.tensor(y, dtype=torch.float32)
    hidden, head = torch.nn.Linear(X.shape[1], units), torch.nn.Linear(units, 1)

    class Problem(cooper.ConstrainedMinimizationProblem):
        def __init__(self):
            super().__init__()
            self.kl = cooper.Constraint(
                cooper.ConstraintType.INEQUALITY,
                multiplier=cooper.multipliers.DenseMultiplier(num_constraints=1),
            )

        def compute_cmp_state(self, x, y):
            w = hidden.weight[:, column]
            without = hidden(x) - x[:, column, None] * w
            one, zero = head(torch.sigmoid(without + w))[:, 0], head(torch.sigmoid(without))[:, 0]
            own = torch.where(x[:, column] == 1, one, zero)
            kl = torch.sigmoid(one) * (one - zero) - softplus(one) + softplus(zero)
            state = cooper.ConstraintState(violation=kl.mean()[None] - limit)
            return cooper.CMPState((softplus(own) - y * own).mean(), {self.kl: state})

    problem = Problem()
    optimizer = cooper.optim.SimultaneousOptimizer(
        problem,
        torch.optim.Adam([*hidden.parameters(), *head.parameters()], lr=0.01, fused=True),
        torch.optim.SGD(problem.dual_parameters(), lr=1.0, maximize=True),
    )

    def epoch():
        for rows in torch.randperm(len(X)).split(BATCH):
            optimizer.roll(compute_cmp_state_kwargs={"x": X[rows], "y": y[rows]})

    return epoch


def logistic_objective(X, y, coef, intercept, l2):
    margins = (2 * y - 1) * (X @ coef + intercept)
    return np.logaddexp(0, -margins).mean() + l2 / 2 * coef @ coef


def slsqp(X, y, sets, limits, l2):
    """Logistic regression with a limit on each set's loss, with analytic gradients."""
    shares = np.array([rows / rows.sum() for rows in [np.ones(len(y)), *sets]])
    cache = {}

    def means(theta):
        if cache.get("at") != theta.tobytes():
            scores = X @ theta[:-1] + theta[-1]
            slopes = shares * (expit(scores) - y)
            gradients = np.column_stack([slopes @ X, slopes.sum(1)])
            values = shares @ (np.logaddexp(0, scores) - y * scores)
            cache.update(at=theta.tobytes(), means=(values, gradients))
        return cache["means"]

    def objective(theta):
        values, gradients = means(theta)
        w = np.append(theta[:-1], 0)
        return values[0] + l2 / 2 * w @ w, gradients[0] + l2 * w

    room = {
        "type": "ineq",
        "fun": lambda t: limits - means(t)[0][1:],
        "jac": lambda t: -means(t)[1][1:],
    }
    return scipy.optimize.minimize(
        objective,
        np.zeros(X.shape[1] + 1),
        jac=True,
        method="SLSQP",
        constraints=room,
        options={"ftol": 1e-11, "maxiter": 1000},
    ).fun


def cvxpy(X, y, sets, limits, l2):
    import cvxpy as cp

    w, b, losses = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y))
    constraints = [cp.logistic(cp.multiply(1 - 2 * y, X @ w + b)) <= losses]
    constraints += [rows / rows.sum() @ losses <= c for rows, c in zip(sets, limits, strict=True)]
    problem = cp.Problem(cp.Minimize(cp.mean(losses) + l2 / 2 * cp.sum_squares(w)), constraints)
    return problem.solve(cp.CLARABEL)
