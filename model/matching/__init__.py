"""Finding out whether a statement bears on a claim: retrieve, then confirm."""
