"""The PyMC side: the MLE, MAP and draws of any model. Other packages import from here alone."""

from bothways.inference.batch.fits import fit_in_box, fit_tied_in_box
from bothways.inference.batch.survey import SAFE_LEAD, Survey, pilots_for, survey
from bothways.inference.bridging import bridge
from bothways.inference.compile.evaluator import NUMPY_MODE, Evaluator, Values
from bothways.inference.compile.gammas import with_gammas_paired
from bothways.inference.compile.mapping import Mapped, as_tensor, join, like, lowered, split
from bothways.inference.compile.precision import substituted
from bothways.inference.compile.snapshot import digest
from bothways.inference.compile.structure import (
    COMPILING,
    Variable,
    compile_once,
    data_terms,
    detach,
    fingerprint,
    once,
    unpadded,
)
from bothways.inference.discrete.fit import DiscreteFit, at_an_end
from bothways.inference.discrete.grid import (
    Grid,
    TooManyValuesError,
    at_values,
    follows_data,
    grid_in,
    grid_of,
    require_enumerable,
    require_possible,
)
from bothways.inference.discrete.held import least_deviances
from bothways.inference.discrete.quantities import Quantities
from bothways.inference.discrete.search import (
    GridFits,
    continuous_part,
    fit_grid,
    fit_grids,
)
from bothways.inference.estimators import NoLikelihoodError, estimate_of, map_estimate, mle
from bothways.inference.fit import Fit, fit_of
from bothways.inference.linear.proof import linear_model_of
from bothways.inference.linear.theory import ExactTheory
from bothways.inference.marginal.block import Block, Conditional
from bothways.inference.marginal.choice import Names, likelihood_from, start_among
from bothways.inference.marginal.cholesky import Cholesky
from bothways.inference.marginal.conjugacy import conjugate_forms
from bothways.inference.marginal.conjugate import Shapes, conjugate_block
from bothways.inference.marginal.density import Marginal
from bothways.inference.marginal.effects import effects_of
from bothways.inference.marginal.joint import Joint, joint_of
from bothways.inference.marginal.prediction import how_integrated
from bothways.inference.model.assignments import (
    ON_THE_BOUND,
    assign,
    flatten_onto,
    require_allowed,
)
from bothways.inference.model.audit import is_lost_in_rounding, model_logp
from bothways.inference.model.density import Density, Mask, Rows, Target, View, labels_for
from bothways.inference.model.dependence import Dependence, dependence_of
from bothways.inference.model.feedback import feedback_in
from bothways.inference.model.graphs import (
    Graphs,
    graphs_of,
    model_and,
    model_or_current,
    prior_potentials,
    require_model,
)
from bothways.inference.model.parts import is_whole
from bothways.inference.model.points import log_posterior
from bothways.inference.model.support import constant_of
from bothways.inference.model.transforms import is_elementwise
from bothways.inference.optimise.boundary import (
    ALL_THE_WAY,
    Boundary,
    leaning,
    settle,
    values_on_boundary,
)
from bothways.inference.optimise.constraints import find_constraints, is_blocked
from bothways.inference.optimise.locate import (
    Assignment,
    Optimum,
    for_optimising,
    locate,
    locate_from,
)
from bothways.inference.optimise.multistart import MIRRORED
from bothways.inference.optimise.newton import minimise
from bothways.inference.optimise.state import State, begin, norm
from bothways.inference.profile.curves import held_deviance
from bothways.inference.profile.intervals import Peak, profile_intervals
from bothways.inference.profile.peaks import intervals_of, peak_at, peak_of
from bothways.inference.profile.polar import PolarView, lengths_and_angles
from bothways.inference.profile.poles import past_poles
from bothways.inference.ratio import LikelihoodRatio, elements_of, likelihood_ratio, ratio_of
from bothways.inference.sampling.chains import Run, run_chains
from bothways.inference.sampling.coordinates import Whitening
from bothways.inference.sampling.draws import SamplingWarning, sample
from bothways.inference.sampling.enumerated import walk
from bothways.inference.sampling.propriety import OUT_OF_REACH, ImproperPosteriorError
from bothways.inference.sampling.samplers import PYMC_SAMPLERS, run_pymc
from bothways.inference.sampling.setup import Setup, set_up_at

__all__ = [
    "ALL_THE_WAY",
    "COMPILING",
    "MIRRORED",
    "NUMPY_MODE",
    "ON_THE_BOUND",
    "OUT_OF_REACH",
    "PYMC_SAMPLERS",
    "SAFE_LEAD",
    "Assignment",
    "Block",
    "Boundary",
    "Cholesky",
    "Conditional",
    "Density",
    "Dependence",
    "DiscreteFit",
    "Evaluator",
    "ExactTheory",
    "Fit",
    "Graphs",
    "Grid",
    "GridFits",
    "ImproperPosteriorError",
    "Joint",
    "LikelihoodRatio",
    "Mapped",
    "Marginal",
    "Mask",
    "Names",
    "NoLikelihoodError",
    "Optimum",
    "Peak",
    "PolarView",
    "Quantities",
    "Rows",
    "Run",
    "SamplingWarning",
    "Setup",
    "Shapes",
    "State",
    "Survey",
    "Target",
    "TooManyValuesError",
    "Values",
    "Variable",
    "View",
    "Whitening",
    "as_tensor",
    "assign",
    "at_an_end",
    "at_values",
    "begin",
    "bridge",
    "compile_once",
    "conjugate_block",
    "conjugate_forms",
    "constant_of",
    "continuous_part",
    "data_terms",
    "dependence_of",
    "detach",
    "digest",
    "effects_of",
    "elements_of",
    "estimate_of",
    "feedback_in",
    "find_constraints",
    "fingerprint",
    "fit_grid",
    "fit_grids",
    "fit_in_box",
    "fit_of",
    "fit_tied_in_box",
    "flatten_onto",
    "follows_data",
    "for_optimising",
    "graphs_of",
    "grid_in",
    "grid_of",
    "held_deviance",
    "how_integrated",
    "intervals_of",
    "is_blocked",
    "is_elementwise",
    "is_lost_in_rounding",
    "is_whole",
    "join",
    "joint_of",
    "labels_for",
    "leaning",
    "least_deviances",
    "lengths_and_angles",
    "like",
    "likelihood_from",
    "likelihood_ratio",
    "linear_model_of",
    "locate",
    "locate_from",
    "log_posterior",
    "lowered",
    "map_estimate",
    "minimise",
    "mle",
    "model_and",
    "model_logp",
    "model_or_current",
    "norm",
    "once",
    "past_poles",
    "peak_at",
    "peak_of",
    "pilots_for",
    "prior_potentials",
    "profile_intervals",
    "ratio_of",
    "require_allowed",
    "require_enumerable",
    "require_model",
    "require_possible",
    "run_chains",
    "run_pymc",
    "sample",
    "set_up_at",
    "settle",
    "split",
    "start_among",
    "substituted",
    "survey",
    "unpadded",
    "values_on_boundary",
    "walk",
    "with_gammas_paired",
]
