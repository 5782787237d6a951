from .api import load_results as load_results
from .api import plot_curves as plot_curves
from .api import train as train
from .errors import UserError as UserError
from .layout import SNAKEFILE as SNAKEFILE
from .training.policy import Policy as Policy
from .training.policy import load_policy as load_policy
