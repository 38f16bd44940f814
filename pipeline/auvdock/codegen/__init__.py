"""A controller or a plant to C text. Python decides, templates print."""
