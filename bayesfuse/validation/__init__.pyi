from .api import heldout_llr as heldout_llr
from .api import validate as validate
from .cases import Case as Case
from .cases import ValidationRecord as ValidationRecord
from .cases import VerbalScale as VerbalScale
from .cases import assess_case as assess_case
from .cases import read_validation as read_validation
from .result import Validation as Validation
