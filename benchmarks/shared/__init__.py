"""What the topics have in common, and the peers and planted faults that they measure with."""
