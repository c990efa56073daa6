//! Private to Sillage: events as lines of text, JSON and CSV.
