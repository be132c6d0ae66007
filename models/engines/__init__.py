"""Code that runs in a library's own environment, where few of the rig's dependencies are installed."""
