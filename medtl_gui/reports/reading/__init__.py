"""Hands a reading on: the study's PDF, DICOM objects, the viewer's picture and the worklist's table."""
