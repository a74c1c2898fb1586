"""The exact core. A problem in `analytic` hands a builder its formulae and gets a `Solution`.

single       one parameter, whose likelihood and posterior are in `families` or `truncated`
counts       the same from one count, with the exact coverage of its intervals
pair         two parameters, by quadrature
conditional  a block of parameters that is Gaussian at each value of one other
separable    the optimum and profiles of such a block
linear       the linear Gaussian model
nonlinear    least squares for any curve
"""
