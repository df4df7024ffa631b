"""Reading a whole study: the scan, its timeline and findings, and the reader’s decisions."""
