"""The smallest edit that makes hand-written checks fit FileCheck's real input."""
