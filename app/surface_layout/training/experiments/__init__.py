"""`surface-layout reproduce`: the experiments of both papers, on any labelled set."""
