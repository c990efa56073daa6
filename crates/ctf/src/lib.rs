//! Private to Sillage: the CTF 1.8 and CTF 2 reader.

pub mod metadata;
