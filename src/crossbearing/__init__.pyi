from .arrays.geometry import Array as Array
from .arrays.geometry import uca as uca
from .arrays.geometry import ula as ula
from .arrays.geometry import ura as ura
from .errors import InputError as InputError
from .studies.simulation import Simulation as Simulation
from .studies.simulation import simulate as simulate
