"""The mathematics of Wang and Hu's contrastive deep RL, and the interface that every agent follows."""

import lazy_loader

# Names load on first use (see __init__.pyi), so planning a study never imports torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
