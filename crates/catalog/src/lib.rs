//! Private to Sillage: what events, fields and values mean.
