"""The Worklist tab: a folder of many patients as one table."""
