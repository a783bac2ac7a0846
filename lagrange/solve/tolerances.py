"""The tolerances of a verdict that several files share, each with the reason for its value.

A name that ends in SHARE is a fraction of the tolerance that the caller asked for.
"""

# When to stop solving

TARGET_GAP_SHARE = 0.1
"""Solving goes on until the two sides agree this closely, so that a verdict seldom rests on the last digit allowed."""
CONVERGED_SHARE = 0.01
"""A point that its multipliers show to be this near the optimum leaves nine tenths of the target to the other side."""
SEARCH_GAP_SHARE = 0.05
"""A global search or a bundle method stops at this gap, so that the two together meet the target."""

# Judging two points

VIOLATION_SAFETY_FACTOR = 2
"""What a violation adds to a value is estimated only to first order, so it is counted twice."""
CONVEX_GAP_MARGIN = 100
"""A gap in a convex problem must be this many error bounds wide, since ill-posed problems mislead solvers most."""
NONCONVEX_GAP_MARGIN = 10
"""A gap in a nonconvex problem must be this many error bounds wide. It is less, as that dual is well posed."""
LEAST_POINT_SIZE = 1e-2
"""Violations are relative to a point's size. This floor keeps a solver's noise around 0 from counting as large."""
ACTIVE_SLACK = 1e-6
"""A constraint is active if its slack is within this fraction of its terms: interior-point methods leave about 1e-8."""
NOISE_FLOOR = 0.1
"""A solver knows a small entry only relative to the large ones, so each counts as at least this share of them."""
ON_STRICT_BOUND = 1e-8
"""An entry is on its bound within this share of the point's size, which is about a solver's accuracy."""

# Slater's condition

LEAST_SLATER_MARGIN = 1e-7
"""A smaller margin is too near the phase I solve's accuracy of 1e-9 to show an interior point."""
SLATER_SAFETY_FACTOR = 100
"""The margin must be this many times what the linear rows' residuals could account for."""
SLATER_LINEAR_VIOLATION = 1e-9
"""Without multipliers to weigh it, a linear row may fail by only this share of the margin."""

# Certificates

CERTIFICATE_RESIDUAL = 2e-14
"""A certificate's sum may miss 0 by this share of its terms, which is about a hundred roundings."""
LEAST_CERTIFICATE_GAIN = 2e-12
"""Its deciding sum, b'z or q'd, must be negative by this share of its terms, a hundred times what may cancel."""
CERTIFICATE_CONE_SLACK = 1e-8
"""However large the gain, a certificate may miss a curved cone by no more than this relative amount."""
LEAST_CERTIFIABLE_REMAINDER = 1e-8
"""A Farkas certificate's sums vanish to 2e-14 of their terms, so they hold six digits of a remainder this small."""
