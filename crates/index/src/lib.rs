//! Private to Sillage: the timeline's index, a cache on disk.
