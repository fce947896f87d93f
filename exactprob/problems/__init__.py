"""Problems: derivations paired with simulators, as named claims."""

from exactprob.problems.problem import Problem, problems_in

__all__ = ["Problem", "problems_in"]
