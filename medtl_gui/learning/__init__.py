"""Backbones, augmentation, fine-tuning, feature selection and classifiers."""
