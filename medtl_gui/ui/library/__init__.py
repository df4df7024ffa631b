"""The model library and the model card."""
