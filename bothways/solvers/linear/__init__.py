"""The linear Gaussian model. `solution.LinearSolution.solve` is the builder."""
