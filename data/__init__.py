"""The fish that `knnbatch demo` runs on."""
