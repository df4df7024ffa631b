"""Reading many frames: scan results, findings and the reader’s decisions."""
