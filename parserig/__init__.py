"""A local rig that tells you which open-source document parser to trust."""

__version__ = "0.1.0"
