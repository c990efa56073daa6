//! The LTTng trace, replayed through a mock relay at a million events a second.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use sillage_synth::relay::{Relay, Session, Step, Stream, Trace};

use crate::subject::Subject;
use crate::{Result, lengthen, measure, rows, viewer};

const RATE: f64 = 1e6;
const FLAGS: &str = "--hold 10s";

/// A packet: its end, its size, its stream, and what lets it go.
type Packet = (u64, u64, usize, Arc<AtomicBool>);

struct Replay {
    relay: Relay,
    packets: Vec<Packet>,
    streams: usize,
}

impl Replay {
    fn of(trace: &Path) -> Result<Self> {
        let (mut packets, mut streams) = (Vec::new(), Vec::new());
        for file in std::fs::read_dir(trace)?.flatten() {
            let name = file.file_name().to_string_lossy().into_owned();
            if !name.starts_with("chan") {
                continue;
            }
            let mut steps = Vec::new();
            for step in lengthen::steps(&file.path())? {
                if let Step::Packet {
                    end, content_bits, ..
                } = step
                {
                    let is_sent = Arc::new(AtomicBool::new(false));
                    packets.push((end, content_bits, streams.len(), Arc::clone(&is_sent)));
                    steps.extend([Step::Wait(is_sent), step]);
                }
            }
            streams.push(Stream { name, steps });
        }
        packets.sort_by_key(|it| it.0);
        let (metadata, count) = (
            vec![(0, std::fs::read(trace.join("metadata"))?)],
            streams.len(),
        );
        let traces = vec![Trace {
            path: "kernel".into(),
            metadata,
            streams,
            announced_after: 0,
        }];
        let session = Session {
            name: "s".into(),
            hostname: "h".into(),
            live_timer: 1,
            traces,
            ..Session::default()
        };
        Ok(Self {
            relay: Relay::start(vec![session], Default::default()),
            packets,
            streams: count,
        })
    }

    fn url(&self) -> String {
        format!("net://127.0.0.1:{}/host/h/s", self.relay.port())
    }

    /// Lets the packets go over `time`. It gives, for each, when that was and the clock value that all streams had then reached.
    fn pace(&self, time: Duration) -> JoinHandle<Vec<(Instant, u64)>> {
        let (packets, mut ends) = (self.packets.clone(), vec![0; self.streams]);
        packets
            .iter()
            .for_each(|it| it.3.store(false, Ordering::SeqCst));
        std::thread::spawn(move || {
            let (start, all, mut sent) = (
                Instant::now(),
                packets.iter().map(|it| it.1).sum::<u64>(),
                0,
            );
            let send = |(end, size, stream, is_sent): &Packet| {
                sent += size;
                std::thread::sleep(
                    time.mul_f64(sent as f64 / all as f64)
                        .saturating_sub(start.elapsed()),
                );
                is_sent.store(true, Ordering::SeqCst);
                ends[*stream] = *end;
                (Instant::now(), ends.iter().copied().min().unwrap_or(0))
            };
            packets.iter().map(send).collect()
        })
    }
}

/// The longest that an event took from being ready to order to being read from the output, and the peak memory.
fn print(subject: &Subject, replay: &Replay, time: Duration) -> Result<(Duration, u64)> {
    let (line, pacer) = (
        format!("sillage print {} --clock raw {FLAGS}", replay.url()),
        replay.pace(time),
    );
    let mut child = subject
        .command_with(&line, &[])
        .stdout(Stdio::piped())
        .spawn()?;
    let (mut out, mut buffer) = (child.stdout.take().ok_or("no pipe")?, vec![0; 1 << 20]);
    let (mut reads, mut peak) = (Vec::new(), 0);
    while let count @ 1.. = out.read(&mut buffer)? {
        let line = buffer[..count]
            .split(|&it| it == b'\n')
            .nth(1)
            .unwrap_or_default();
        let cycles = String::from_utf8_lossy(line)
            .split_once(' ')
            .and_then(|it| it.0.parse::<u64>().ok());
        reads.extend(cycles.map(|cycles| (Instant::now(), cycles)));
        if reads.len() % 256 == 0 {
            peak = viewer::peak_bytes(child.id()).unwrap_or(peak);
        }
    }
    child
        .wait()?
        .success()
        .then_some(())
        .ok_or("print failed")?;
    let sent = pacer.join().map_err(|_| "the pacer failed")?;
    let delay = |&(read, cycles): &(Instant, u64)| {
        let ready = sent
            .partition_point(|it| it.1 <= cycles)
            .min(sent.len() - 1);
        read.saturating_duration_since(sent[ready].0)
    };
    Ok((reads.iter().map(delay).max().ok_or("no output")?, peak))
}

/// How long after the last packet a command said `last_words`, and its peak memory then.
fn until(
    subject: &Subject,
    replay: &Replay,
    time: Duration,
    (line, last_words): (&str, &str),
) -> Result<(Duration, u64)> {
    let (line, pacer, scratch) = (
        format!("sillage {line} {} {FLAGS}", replay.url()),
        replay.pace(time),
        tempfile::tempdir()?,
    );
    let mut command = subject.command_with(&line, &[("OUT", &scratch.path().join("out"))]);
    let mut child = command
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()?;
    let mut said = BufReader::new(child.stderr.take().ok_or("no pipe")?)
        .lines()
        .map_while(|it| it.ok());
    let has_said = said.any(|it| it.contains(last_words));
    let (ended, peak) = (Instant::now(), viewer::peak_bytes(child.id()));
    child.kill()?;
    child.wait()?;
    let sent = pacer.join().map_err(|_| "the pacer failed")?;
    let last = sent
        .last()
        .filter(|_| has_said)
        .ok_or(format!("`{line}` failed"))?;
    Ok((ended.saturating_duration_since(last.0), peak?))
}

pub fn measure(subject: &Subject) -> Result<String> {
    let [events] = subject.info(&subject.trace, ["events"])?;
    let (longer, time) = (
        subject.longer(rows::LONGER)?,
        Duration::from_secs_f64(events as f64 / RATE),
    );
    let mut table = String::from(
        "| Followed at a million events a second | For | Behind by | Memory |\n| --- | ---: | ---: | ---: |\n",
    );
    let mut row = |work: &str, time: Duration, (delay, peak): (Duration, u64)| {
        table += &format!(
            "| {work} | {:.0} s | {} ms | {} MB |\n",
            time.as_secs_f64(),
            delay.as_millis(),
            peak / 1_000_000
        );
    };
    eprintln!("Replaying");
    let replay = Replay::of(&subject.trace.join("kernel"))?;
    row("`print`", time, print(subject, &replay, time)?);
    let speeds = [
        "sillage babeltrace2 -i lttng-live",
        "babeltrace2 -i lttng-live",
    ]
    .map(|line| {
        let line = format!("{line} {}", replay.url());
        measure::timed(subject.command_with(&line, &[]))
    });
    let (replay, time) = (
        Replay::of(&longer.path().join("kernel"))?,
        time * rows::LONGER as u32,
    );
    row("`print`", time, print(subject, &replay, time)?);
    row(
        "`view`",
        time,
        until(
            subject,
            &replay,
            time,
            ("view --no-open --port 0", "nothing more will come"),
        )?,
    );
    let recorder = (
        "capture -o OUT --keep 1s --stop-when latency>1h",
        "no condition was met",
    );
    row(
        "`capture --keep --stop-when`",
        time,
        until(subject, &replay, time, recorder)?,
    );
    let [ours, peer] = speeds;
    let (ours, peer) = (ours?.as_secs_f64(), peer?.as_secs_f64());
    Ok(format!(
        "{table}\nUnpaced, babeltrace2's text takes {ours:.2} s, and babeltrace2 {peer:.1} s: {:.1} times faster.\n",
        peer / ours
    ))
}
