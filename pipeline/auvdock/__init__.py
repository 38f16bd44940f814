"""From an underwater vehicle's equations to verified C for its onboard computer.

`__init__.pyi` lists the public names. Each is imported when first used, so that a command pays only for what it needs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
