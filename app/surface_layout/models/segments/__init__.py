"""The multiple segmentations of Hoiem, Efros and Hebert."""
