//! CTF 2 metadata: a sequence of JSON fragments.
