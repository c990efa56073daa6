//! Values that differ between architectures.

use sillage_catalog::Platform;

use crate::{INT, LONG, meaning, platform, read, read_as};

const ARCHITECTURES: [&str; 6] = ["x86_64", "aarch64", "arm", "ppc64le", "mips", "sparc64"];

#[test]
fn each_architecture_has_its_own_numbers() {
    const OPEN: &str = "syscall_entry_openat.flags";
    for (field, keyword, values) in [
        ("syscall_entry_unknown.id", "read", [0, 63, 3, 3, 4003, 3]),
        (
            "syscall_entry_unknown.id",
            "futex",
            [202, 98, 240, 221, 4238, 142],
        ),
        (
            "syscall_exit_futex.ret",
            "ETIMEDOUT",
            [-110, -110, -110, -110, -145, -60],
        ),
        (
            "syscall_exit_futex.ret",
            "ENOSYS",
            [-38, -38, -38, -38, -89, -90],
        ),
        ("signal_deliver.sig", "SIGCHLD", [17, 17, 17, 17, 18, 20]),
        ("signal_deliver.sig", "SIGUSR1", [10, 10, 10, 10, 16, 30]),
        (OPEN, "O_CREAT", [0x40, 0x40, 0x40, 0x40, 0x100, 0x200]),
        (
            OPEN,
            "O_DIRECTORY",
            [0x10000, 0x4000, 0x4000, 0x4000, 0x10000, 0x10000],
        ),
        (
            OPEN,
            "O_DIRECT",
            [0x4000, 0x10000, 0x10000, 0x20000, 0x8000, 0x100000],
        ),
        (
            "syscall_entry_mmap.flags",
            "MAP_ANONYMOUS",
            [0x22, 0x22, 0x22, 0x22, 0x802, 0x22],
        ),
        (
            "syscall_entry_socket.type",
            "SOCK_STREAM",
            [1, 1, 1, 1, 2, 1],
        ),
    ] {
        for (arch, value) in ARCHITECTURES.into_iter().zip(values) {
            let platform = platform("lttng", "6.1", arch);
            let words = read(&platform, field, value);
            assert!(
                words.split(['|', ':']).any(|word| word == keyword),
                "{keyword} on {arch}: {words}"
            );
            let meaning = meaning(&platform, field, LONG).unwrap();
            assert!(
                meaning.is(value, None, keyword)
                    && meaning.keywords().iter().any(|word| word == keyword)
            );
        }
    }
}

#[test]
fn the_other_architectures_have_tables_too() {
    for (arch, futex) in [
        ("i686", 240),
        ("riscv64", 98),
        ("s390x", 238),
        ("mips64", 5194),
        ("loongarch64", 98),
    ] {
        assert_eq!(
            read(
                &platform("lttng", "6.1", arch),
                "syscall_entry_unknown.id",
                futex
            ),
            "futex"
        );
    }
}

#[test]
fn a_32_bit_program_uses_its_own_table() {
    let (x86, arm) = (
        platform("lttng", "6.1", "x86-64"),
        platform("lttng", "6.1", "arm64"),
    );
    assert_eq!(read(&x86, "compat_syscall_entry_unknown.id", 240), "futex");
    assert_eq!(
        read(&arm, "compat_syscall_entry_unknown.id", 0xf0005),
        "set_tls"
    );
    assert_eq!(
        read(&arm, "compat_syscall_exit_openat.ret", 0xffff_fffe),
        "ENOENT: no such file or directory"
    );
    assert_eq!(read(&arm, "syscall_exit_lseek.ret", 0xffff_fffe), "");
}

#[test]
fn an_unknown_architecture_reads_only_what_all_agree_on() {
    let mut platform = Platform::default();
    platform.set_tracer("lttng").unwrap();
    assert_eq!(
        read(&platform, "syscall_exit_read.ret", -11),
        "EAGAIN: not now, try again"
    );
    assert_eq!(
        read(&platform, "syscall_exit_read.ret", -110),
        "architecture unknown"
    );
    assert_eq!(read(&platform, "signal_deliver.sig", 9), "SIGKILL");
    let result = meaning(&platform, "syscall_exit_read.ret", LONG).unwrap();
    assert!(result.is(-110, None, "error") && !result.is(-110, None, "ETIMEDOUT"));

    platform.set_arch("x86").unwrap();
    assert_eq!(
        read(&platform, "syscall_exit_read.ret", -110),
        "ETIMEDOUT: timed out"
    );
    assert_eq!(
        read(&platform, "syscall_entry_unknown.id", 3),
        "architecture unknown"
    );
}

#[test]
fn ioctl_directions_depend_on_the_family() {
    let read = |arch, request| {
        read_as(
            &platform("lttng", "6.1", arch),
            "syscall_entry_ioctl.cmd",
            INT,
            request,
            None,
        )
    };
    assert_eq!(read("x86-64", 0x5401), "TCGETS");
    assert_eq!(read("x86-64", 0xf605), "type 0xf6, number 5");
    assert_eq!(
        read("x86-64", 0x8008_f607),
        "type 0xf6, number 7, reads 8 bytes"
    );
    assert_eq!(
        read("ppc64", 0x4008_f607),
        "type 0xf6, number 7, reads 8 bytes"
    );
    assert_eq!(read("ppc64", 0x2000_f605), "type 0xf6, number 5");
}
