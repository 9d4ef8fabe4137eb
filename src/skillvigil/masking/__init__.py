"""Keeps secrets out of everything that is stored, shown or sent to a model."""

from skillvigil.masking.credentials import config_values, is_credentials_name
from skillvigil.masking.masker import MASK, Masker
from skillvigil.masking.secret_forms import MIN_SECRET_LENGTH

__all__ = ["MASK", "MIN_SECRET_LENGTH", "Masker", "config_values", "is_credentials_name"]
