//! Private to Sillage: what its two programs share.

pub mod cleanup;
pub mod columns;
pub mod data;
pub mod input;

/// What both programs do first.
pub fn start() {
    cleanup::on_signals();
    // Through a pipe of the usual 64 KiB, writer and reader mostly take turns, at half the speed.
    #[cfg(target_os = "linux")]
    {
        _ = rustix::pipe::fcntl_setpipe_size(std::io::stdout(), 1 << 20);
    }
}
