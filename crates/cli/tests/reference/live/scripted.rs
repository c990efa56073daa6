//! Babeltrace's scripted sessions, through a mock relay, against their listings.

use std::path::Path;

use libtest_mimic::{Failed, Trial};
use serde_json::Value;
use sillage_synth::relay::{Options, Relay, Session, Trace};

use crate::{run, set};

pub fn trials() -> Result<Vec<Trial>, Failed> {
    let (folder, usual) = (set::folder("ctf")?, Options::default());
    let old = Options {
        minor_version: 4,
        ..usual
    };
    let cases = [
        ("base", "cli-base", old),
        (
            "base-2.15",
            "cli-base-2.15",
            Options {
                piece_bytes: Some(997),
                ..usual
            },
        ),
        (
            "rate-limited",
            "cli-base",
            Options {
                most_packet_bytes: Some(1024),
                ..usual
            },
        ),
        ("multi-domains", "cli-multi-domains", old),
        ("multi-domains-inverse", "cli-multi-domains", usual),
        ("multi-domains-2.15", "cli-multi-domains-2.15", usual),
        (
            "multi-domains-inverse-2.15",
            "cli-multi-domains-2.15",
            usual,
        ),
        (
            "inactivity-discarded-packet",
            "inactivity-discarded-packet",
            old,
        ),
        ("split-metadata", "split-metadata", old),
        ("list-sessions", "cli-list-sessions", old),
        ("list-sessions-2.15", "cli-list-sessions-2.15", usual),
    ];
    let trial = |(name, listing, options): (&'static str, &'static str, Options)| {
        let folder = folder.clone();
        Trial::test(format!("live::scripted::{name}"), move || {
            compare(&folder, name, listing, options)
        })
    };
    Ok(cases.map(trial).into())
}

fn trace_of(folder: &Path, described: &Value) -> Trace {
    let path = described["path"].as_str().unwrap().trim_end_matches('/');
    let (version, rest) = path.split_once('/').unwrap();
    let place = match rest.strip_prefix("succeed/") {
        Some(name) => format!("valid/bt{version}-{name}"),
        None => format!("valid/bt{version}-{}", rest.replacen('/', "-", 1)),
    };
    let mut trace = Trace::from_folder(&folder.join(place));
    for (stream, times) in described["beacons"].as_object().into_iter().flatten() {
        trace.add_beacons(
            stream,
            &Vec::from_iter(times.as_array().unwrap().iter().filter_map(Value::as_u64)),
        );
    }
    if let Some(sections) = described["metadata-sections"].as_array() {
        let section = |it: &Value| Some((it["line"].as_u64()? as usize, it["timestamp"].as_u64()?));
        trace.cut_metadata(&Vec::from_iter(sections.iter().map(section)));
    }
    trace
}

fn session_of(folder: &Path, described: &Value) -> Session {
    let traces = described["traces"].as_array().unwrap();
    Session {
        name: described["name"].as_str().unwrap().into(),
        hostname: described["hostname"].as_str().unwrap().into(),
        id: described["id"].as_u64().unwrap(),
        live_timer: described["live-timer-freq"].as_u64().unwrap() as u32,
        traces: traces.iter().map(|it| trace_of(folder, it)).collect(),
        is_ctf2: traces[0]["path"].as_str().unwrap().starts_with('2'),
    }
}

/// The events, each with its time, name and payload's plain values, and the losses, each with its times.
fn listed(listing: &str) -> [Vec<String>; 2] {
    let (mut events, mut losses) = (Vec::new(), Vec::new());
    for block in listing.split("\n\n") {
        let time = |line: &str| {
            Some(
                line.split_once(" cycles, ")?
                    .1
                    .split_once(" ns")?
                    .0
                    .replace(',', ""),
            )
        };
        let times = Vec::from_iter(block.lines().map_while(time)).join(" ");
        let title = block
            .lines()
            .find(|line| !line.starts_with(['[', '{']))
            .unwrap_or_default();
        if let Some((name, _)) = title
            .strip_prefix("Event `")
            .and_then(|it| it.split_once('`'))
        {
            let payload = block.split_once("  Payload:\n").map_or("", |it| it.1);
            let message = payload
                .lines()
                .find_map(|line| line.strip_prefix("    message: "));
            events.push(format!("{times} {name} {}", message.unwrap_or_default()));
        } else if let Some((_, count)) = title
            .strip_prefix("Discarded ")
            .and_then(|it| it.split_once('('))
        {
            losses.push(format!(
                "{times} {}",
                count.trim_end_matches([')', 's']).replace(',', "")
            ));
        }
    }
    [events, losses]
}

fn compare(folder: &Path, name: &str, listing: &str, options: Options) -> Result<(), Failed> {
    let described: Vec<Value> =
        serde_json::from_str(&set::read(&folder.join(format!("live/{name}.json")))?)?;
    let sessions = Vec::from_iter(described.iter().map(|it| session_of(folder, it)));
    let path = format!("/host/{}/{}", sessions[0].hostname, sessions[0].name);
    let relay = Relay::start(sessions, options);
    let (base, listing) = (
        format!("net://127.0.0.1:{}", relay.port()),
        set::read(&folder.join(format!("live/{listing}.expect")))?,
    );
    if name.starts_with("list") {
        let ran = run::text(run::sillage(
            folder,
            &["babeltrace2", "-i", "lttng-live", &base],
        ))?
        .succeeded();
        assert_eq!(ran.stdout, listing.replace("net://localhost:@PORT@", &base));
        return Ok(());
    }
    let url = base + &path;
    let printed = run::json(folder, &["print", &url, "--hold", "10min"])?;
    let event = |it: &Value| {
        assert!(it["late"].is_null());
        format!(
            "{} {} {}",
            it["time_ns"],
            it["name"].as_str().unwrap(),
            it["fields"]["message"].as_str().unwrap_or_default()
        )
    };
    let loss = |it: &Value| match &it["lost_events"] {
        Value::Null => format!(
            "{} {} {} packet",
            it["begin_ns"], it["end_ns"], it["lost_packets"]
        ),
        count => format!("{} {} {count} event", it["begin_ns"], it["end_ns"]),
    };
    let [events, losses] = listed(&listing);
    assert!(!events.is_empty());
    assert_eq!(
        Vec::from_iter(printed["rows"].as_array().unwrap().iter().map(event)),
        events
    );
    assert_eq!(
        Vec::from_iter(printed["gaps"].as_array().unwrap().iter().map(loss)),
        losses
    );

    // What is saved has every field, and so stands for the rest of the listing.
    let scratch = tempfile::tempdir()?;
    run::text(run::sillage(
        scratch.path(),
        &["capture", &url, "-o", "saved"],
    ))?
    .succeeded();
    assert_eq!(
        run::json(scratch.path(), &["print", "saved", "--raw"])?["rows"],
        run::json(folder, &["print", &url, "--raw", "--hold", "10min"])?["rows"]
    );
    let text = |words: &[&str]| {
        run::hashed(run::sillage(scratch.path(), words)).map(|it| it.succeeded().stdout)
    };
    assert_eq!(
        text(&["babeltrace2", "-i", "lttng-live", &url])?,
        text(&["babeltrace2", "saved"])?
    );
    Ok(())
}
