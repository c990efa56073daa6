//! Numbers for the generated traces, which must be the same in every run.

/// Each call gives a number below its argument.
pub fn sequence() -> impl FnMut(u64) -> u64 {
    let mut state = 1u64;
    move |below| {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (state >> 33) % below
    }
}
