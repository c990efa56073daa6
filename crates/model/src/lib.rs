//! Private to Sillage: event classes, event views, clocks, gaps and the ordered merge.
