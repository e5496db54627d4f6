"""What a host offers to confidential guests: registers, memory encryption, firmware, and the evidence of all that."""
