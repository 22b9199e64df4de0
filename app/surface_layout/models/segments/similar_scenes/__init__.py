"""Similar scenes (Divvala, Efros and Hebert): descriptors, the scene index, and the prior."""
