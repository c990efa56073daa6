//! Private to Sillage: the timeline as a picture.
