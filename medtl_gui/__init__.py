"""MedTL: transfer learning for medical images."""

__version__ = "0.4.0"

RESEARCH_USE = "For research use only. Not a medical device, and not for diagnosis."
