"""From blank forms to a QA suite whose gold is what was written on them."""
