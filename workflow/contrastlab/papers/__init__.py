"""Declares the tables and figures: a subpackage per paper, for extensions and for experiments."""

from contrastlab.jobs.outputs import OutputDefinition
from contrastlab.papers import bvsdim, extensions, negative_sampling
from contrastlab.papers.experiments import experiment_definition

PAPERS = [negative_sampling.PAPER, bvsdim.PAPER]
DEFINITIONS = {output.name: output for paper in PAPERS for output in paper.outputs}
DEFINITIONS |= {output.name: output for output in extensions.OUTPUTS}


def definition_of(name: str) -> OutputDefinition:
    """Returns the definition of a paper's output or, for any other name, of an experiment."""
    return DEFINITIONS.get(name) or experiment_definition(name.removeprefix("experiments/"))
