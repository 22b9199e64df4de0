"""The method of Hoiem, Efros and Hebert: from pixels to a Layout. Knows nothing of files or HTTP."""
