"""CompreFace's recognition service, for the programs that were written for it."""
