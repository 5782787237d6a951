"""Train runs, plan studies and report on them. See docs/python.md."""

import lazy_loader

# Names load on first use (see __init__.pyi), so that each command imports only what it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
