//! Hand-built traces, read from end to end.
