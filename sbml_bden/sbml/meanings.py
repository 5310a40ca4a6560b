"""What a file says that its species are."""

import libsbml

from .document import members

_SAME_KIND = (libsbml.BQB_IS, libsbml.BQB_IS_VERSION_OF, libsbml.BQB_HAS_PROPERTY)


def species_terms(sbml: str) -> dict[str, list[str]]:
    """For each species, its SBO term and the addresses that its annotation says it is, or is a version of."""
    document = libsbml.readSBMLFromString(sbml)
    terms = {}
    for species in members(document.getModel().getListOfSpecies()):
        statements = (species.getCVTerm(index) for index in range(species.getNumCVTerms()))
        terms[species.getId()] = [species.getSBOTermID()] + [
            statement.getResourceURI(index)
            for statement in statements
            if statement.getBiologicalQualifierType() in _SAME_KIND
            for index in range(statement.getNumResources())
        ]
    return terms
