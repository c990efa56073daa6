//! Read system traces and learn what their fields mean.
