"""The exact core. A problem in `analytic` hands a builder its formulae and gets a `Solution`.

single       one parameter, whose likelihood and posterior are in `families` or `truncated`
counts       the same from one count, with the exact coverage of its intervals
pair         two parameters, by quadrature
mixture      blocks that have a closed form at each value of a few outer parameters
product      independent blocks
two_samples  two independent samples, and the difference between them
derived      functions of the parameters of any of these
separable    the optimum and profiles of a block that is Gaussian given one parameter
linear       the linear Gaussian model
nonlinear    least squares for any curve
"""
