//! Each source of bytes, sent over TCP in arbitrary pieces.

use std::io::Write;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::time::Duration;

use libtest_mimic::{Failed, Trial};

use crate::{run, set};

fn files_in(folder: &Path) -> Result<Vec<PathBuf>, Failed> {
    let mut files = Vec::from_iter(std::fs::read_dir(folder)?.flatten().map(|it| it.path()));
    files.sort();
    Ok(files)
}

pub fn trials() -> Result<Vec<Trial>, Failed> {
    let (rtos, linux) = (set::folder("rtos")?, set::folder("linux")?);
    let mut sources = files_in(&rtos.join("rtems/synth/input"))?;
    sources.retain(|it| it.extension().is_some_and(|it| it == "bin"));
    let others = [
        "synth/edge/counter-zero-v9.bin",
        "synth/edge/slow-counter-v9.bin",
        "synth/edge/slow-counter-v10.bin",
        "synth/edge/cut-item.bin",
        "real/qemu-2019-le32.bin",
    ];
    sources.extend(others.map(|it| rtos.join("rtems").join(it)));
    for folder in files_in(&rtos.join("ctf"))?.iter().filter(|it| it.is_dir()) {
        sources.extend(
            files_in(folder)?
                .into_iter()
                .filter(|it| !it.ends_with("metadata")),
        );
    }
    sources.extend(
        ["perf-workload-pipe/perf.data", "ftrace-workload/trace.txt"].map(|it| linux.join(it)),
    );
    if sources.len() != 53 {
        return Err(format!("{} sources, not 53", sources.len()).into());
    }
    let trial = |(seed, path): (u64, PathBuf)| {
        let name = PathBuf::from_iter(path.iter().skip(path.iter().count() - 2));
        Trial::test(format!("live::pieces::{}", name.display()), move || {
            compare(&path, seed)
        })
    };
    Ok((0..).zip(sources).map(trial).collect())
}

fn compare(path: &Path, seed: u64) -> Result<(), Failed> {
    let folder = path.parent().ok_or("no folder")?;
    let print = |source: &str, more: &[&str]| {
        let mut command = run::sillage(folder, &["print", source, "--format", "jsonl"]);
        command.args(more).args(
            ["--metadata", "metadata"]
                .iter()
                .filter(|_| folder.join("metadata").exists()),
        );
        run::text(command)
    };
    let (listener, bytes) = (TcpListener::bind("127.0.0.1:0")?, std::fs::read(path)?);
    let url = format!("tcp://{}", listener.local_addr()?);
    std::thread::spawn(move || {
        let (mut socket, mut random, mut rest) = (
            listener.accept()?.0,
            fastrand::Rng::with_seed(seed),
            &bytes[..],
        );
        socket.set_nodelay(true)?;
        while !rest.is_empty() {
            let most = [3, 60, bytes.len() / 15 + 1][random.usize(..3)];
            socket.write_all(
                rest.split_off(..random.usize(1..=most).min(rest.len()))
                    .unwrap_or_default(),
            )?;
            // Now and then, long enough to be taken for a pause.
            std::thread::sleep(Duration::from_millis(if random.u8(..30) == 0 {
                40
            } else {
                1
            }));
        }
        std::io::Result::Ok(())
    });
    // However busy the machine is, nothing is to be overdue.
    let (live, stored) = (
        print(&url, &["--hold", "10min"])?,
        print(&path.to_string_lossy(), &[])?,
    );
    super::expect_same(&live, &stored);
    assert_eq!(live.status, stored.status, "{}", live.stderr);
    Ok(())
}
