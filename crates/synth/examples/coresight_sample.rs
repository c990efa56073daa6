//! Makes `samples/coresight-synthesized.tar.xz`. It needs clang, lld, qemu-user, libc6-arm64-cross, tar and xz.

use std::path::Path;
use std::process::Command;

use sillage_synth::arm::{Settings, emulator};
use sillage_synth::{Form, Recording, Thread};

const BUILD: &str = r#"
    flags="-g -O2 -fdebug-info-for-profiling -fdebug-prefix-map=$PWD=. -Wl,--build-id=sha1,-z,now"
    $CC $flags -fPIC -shared samples/intel-pt-source/numbers.c -Wl,-soname,libnumbers.so -o "$0/libnumbers.so" &&
    $CC $flags -fPIE -pie samples/coresight-source/demo.c crates/synth/src/arm/start.c \
        -L"$0" -lnumbers -Wl,--emit-relocs,-rpath,'$ORIGIN' -o "$0/demo""#;
const PACK: &str = r#"tar -C "$0" --owner=0 --group=0 --numeric-owner --mtime=@0 \
    -cJf samples/coresight-synthesized.tar.xz perf.data demo libnumbers.so"#;

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let shell = |script| {
        let mut command = Command::new("sh");
        command.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."));
        command.env("CC", emulator::COMPILER).args(["-c", script]);
        assert!(command.arg(folder.path()).status().unwrap().success());
    };
    shell(BUILD);

    let settings = Settings {
        has_cycles: true,
        ..Settings::default()
    };
    let (mut recording, thread) = (Recording::per_cpu(&settings, 2), Thread::main(1301));
    let stepped = emulator::step(&folder.path().join("demo"));
    recording.exec(thread, "demo");
    for mut mapping in stepped.mappings {
        let file = mapping.path.rsplit('/').next().unwrap();
        if folder.path().join(file).exists() {
            mapping.path = format!("/opt/demo/{file}");
            recording.map(thread, &mapping);
        }
    }
    for (index, turn) in stepped.path.chunks(30_000).enumerate() {
        recording.run(index % 2, thread, turn);
    }
    let file = recording.perf_data(&Form::default());
    std::fs::write(folder.path().join("perf.data"), file).unwrap();
    shell(PACK);
    println!("{} instructions are in the trace", stepped.path.len());
}
