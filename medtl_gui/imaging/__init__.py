"""Files to Scans, windowing and enhancement, without torch."""
