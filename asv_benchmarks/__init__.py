"""The asv suite: time, peak memory and quality, for each stage and end to end."""
