//! Private to Sillage: the traced system as rebuilt from events, and filters over it.
