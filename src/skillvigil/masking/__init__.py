"""Keeps secrets out of everything that is stored, shown or sent to a model."""

from skillvigil.masking.credentials import may_hold_keys, values_in
from skillvigil.masking.forms import SHORTEST_SECRET
from skillvigil.masking.masker import MASK, Masker

__all__ = ["MASK", "SHORTEST_SECRET", "Masker", "may_hold_keys", "values_in"]
