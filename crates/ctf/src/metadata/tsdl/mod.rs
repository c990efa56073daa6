//! CTF 1.8 metadata: the Trace Stream Description Language.
