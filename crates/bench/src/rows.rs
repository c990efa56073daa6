//! What is measured.
//!
//! In a command line, `TRACE` stands for the trace and `NEAR_END` for the time, in seconds, at
//! which its last hundredth starts.

pub struct Speed {
    pub work: &'static str,
    pub ours: &'static str,
    /// Rows with the same line share its runs.
    pub peer: &'static str,
    /// Times faster than the peer.
    pub target: Option<u32>,
}

pub const SPEED: &[Speed] = &[
    Speed {
        work: "babeltrace2's text",
        ours: "sillage babeltrace2 TRACE",
        peer: "babeltrace2 TRACE",
        target: Some(30),
    },
    Speed {
        work: "babeltrace2's text, `-j 1`",
        ours: "sillage babeltrace2 -j 1 TRACE",
        peer: "babeltrace2 TRACE",
        target: Some(18),
    },
    Speed {
        work: "`check`, against `-o dummy`",
        ours: "sillage check TRACE",
        peer: "babeltrace2 -o dummy TRACE",
        target: Some(16),
    },
    Speed {
        work: "`print`, with meanings",
        ours: "sillage print TRACE",
        peer: "babeltrace2 TRACE",
        target: Some(20),
    },
    Speed {
        work: "`report threads`, against `-o dummy`",
        ours: "sillage report threads TRACE",
        peer: "babeltrace2 -o dummy TRACE",
        target: Some(8),
    },
    Speed {
        work: "`view` to a complete index, against `-o dummy`",
        ours: crate::viewer::LINE,
        peer: "babeltrace2 -o dummy TRACE",
        target: Some(3),
    },
    Speed {
        work: "`print --format jsonl`",
        ours: "sillage print --format jsonl TRACE",
        peer: "babeltrace2 TRACE",
        target: None,
    },
    Speed {
        work: "`print --raw --begin`, the last 1% of the time",
        ours: "sillage print --raw --begin NEAR_END TRACE",
        peer: "babeltrace2 --begin NEAR_END TRACE",
        target: None,
    },
    Speed {
        work: "The same with meanings, for which descriptors are followed from the start",
        ours: "sillage print --begin NEAR_END TRACE",
        peer: "babeltrace2 --begin NEAR_END TRACE",
        target: None,
    },
];

/// Measured on the trace and on a longer copy.
pub struct Memory {
    pub work: &'static str,
    pub ours: &'static str,
    pub target_mb: u32,
}

pub const LONGER: u64 = 10;

pub const MEMORY: &[Memory] = &[
    Memory {
        work: "babeltrace2's text",
        ours: "sillage babeltrace2 TRACE",
        target_mb: 64,
    },
    Memory {
        work: "`check`",
        ours: "sillage check TRACE",
        target_mb: 64,
    },
    Memory {
        work: "`print`",
        ours: "sillage print TRACE",
        target_mb: 64,
    },
];
