//! What the server refuses, and how the command starts and ends.

use std::io::Read;
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use super::{Served, switches, view};
use crate::support::{Trace, run};

fn small() -> (Served, Trace) {
    let trace = switches(&[("a", 1), ("b", 2), ("a", 1), ("b", 2)]);
    (Served::new(trace.path()), trace)
}

const HOST: &str = "Host: localhost\r\n";

#[test]
fn every_route_needs_the_token() {
    let ((served, _trace), (other, _other)) = (small(), small());
    assert!(served.address.starts_with("127.0.0.1:"));
    assert!(served.token.len() == 32 && served.token != other.token);
    let longer = format!("{}0", served.token);
    for path in ["", "app.js", "app.css", "api/status", "api/timeline"] {
        assert_eq!(served.get(path).status, 200, "{path}");
        for token in ["", &other.token, &served.token[..31], &longer] {
            let reply = served.send("GET", &format!("/{token}/{path}"), HOST);
            assert_eq!(reply.status, 404, "{token}/{path}");
            assert!(!format!("{reply:?}").contains(&served.token));
        }
        assert_eq!(served.send("GET", &format!("/{path}"), HOST).status, 404);
    }
    let reply = served.send("GET", &format!("/{}", served.token), HOST);
    assert_eq!(reply.status, 307);
    assert!(
        reply
            .head
            .contains(&format!("location: /{}/", served.token))
    );
    assert_eq!(served.get("../Cargo.toml").status, 404);
}

#[test]
fn the_host_must_be_loopback_on_any_port() {
    let (served, _trace) = small();
    let status = |headers: &str| {
        let target = format!("/{}/api/status", served.token);
        served.send("GET", &target, headers).status
    };
    for host in ["127.0.0.1:1", "localhost:8080", "[::1]:9"] {
        assert_eq!(status(&format!("Host: {host}\r\n")), 200);
    }
    for headers in [
        "",
        "Host: example.test\r\n",
        "Host: localhost.example.test\r\n",
        "Host: localhost\r\nHost: example.test\r\n",
    ] {
        assert_eq!(status(headers), 400, "{headers}");
    }
}

#[test]
fn only_reading_is_allowed_and_every_reply_is_protected() {
    let (served, _trace) = small();
    let page = format!("/{}/", served.token);
    let [head, post] = ["HEAD", "POST"].map(|method| served.send(method, &page, HOST));
    assert_eq!((head.status, head.body.as_str()), (200, ""));
    assert!(head.head.contains("content-type: text/html"));
    assert!(post.status == 405 && post.head.contains("allow: get, head"));
    for reply in [
        head,
        post,
        served.get("api/timeline"),
        served.get("api/rows"),
        served.send("GET", "/", HOST),
        served.send("GET", &page, "Host: example.test\r\n"),
        served.send("GET", page.trim_end_matches('/'), HOST),
    ] {
        for header in [
            "content-security-policy: default-src 'none'; script-src 'self'; style-src 'self';",
            "x-content-type-options: nosniff",
            "referrer-policy: no-referrer",
            "cache-control: no-store",
            "cross-origin-resource-policy: same-origin",
        ] {
            assert!(reply.head.contains(header), "{reply:?}");
        }
    }
}

#[test]
fn a_request_past_a_limit_is_told_the_limit() {
    let (served, _trace) = small();
    let rows = "rows?begin=0&end=9&width=9";
    let events = "events?time=0";
    served.api(&format!("{rows}&width=8192&tracks={}", "0,".repeat(256)));
    for (path, message) in [
        (format!("{rows}&tracks={}", "0,".repeat(257)), "is 256"),
        (format!("{rows}&tracks=0&width=8193"), "from 1 to 8192"),
        (format!("{rows}&tracks=99"), "no track 99"),
        (format!("{rows}&begin=10"), "`begin` is after `end`"),
        (format!("{rows}&begin=0.5"), "whole number"),
        ("overview?width=0".into(), "from 1 to 8192"),
        ("interval?track=0".into(), "`time` is missing"),
        ("interval?track=0&step=next".into(), "needs `index`"),
        ("summary?begin=0&end=1&tracks=99".into(), "no track 99"),
        (format!("{events}&limit=501"), "from 1 to 500"),
        (format!("{events}&direction=up"), "after or before"),
        (format!("{events}&event={}", "a,".repeat(65)), "is 64"),
        (format!("{events}&where={}", "(".repeat(15_000)), "in `((("),
        (format!("{events}&x={}", "a".repeat(17_000)), "16384 bytes"),
    ] {
        served.refuses(&path, 400, message);
    }
}

#[test]
fn idle_connections_give_way_to_a_new_one() {
    let (served, _trace) = small();
    let connect = |_| TcpStream::connect(&served.address).unwrap();
    let mut idle: Vec<_> = (0..128).map(connect).collect();
    assert_eq!(served.api("timeline")["events"], 3);
    // Were it still open, the read would never end.
    idle[0]
        .set_read_timeout(Some(Duration::from_secs(60)))
        .unwrap();
    assert_eq!(idle[0].read(&mut [0]).unwrap(), 0);
    idle[127].set_nonblocking(true).unwrap();
    let still_open = idle[127].read(&mut [0]).unwrap_err();
    assert_eq!(still_open.kind(), std::io::ErrorKind::WouldBlock);
}

#[test]
fn extreme_numbers_get_an_answer() {
    let (served, _trace) = small();
    let times = [i64::MIN, i64::MIN + 1, -1, 0, 1500, i64::MAX - 1, i64::MAX];
    for (at, time) in times.into_iter().enumerate() {
        for end in &times[at..] {
            served.api(&format!("summary?begin={time}&end={end}"));
            served.api(&format!("profile?begin={time}&end={end}"));
            for width in [1, 8192] {
                let range = format!("begin={time}&end={end}&width={width}");
                served.api(&format!("rows?tracks=0,1&{range}"));
            }
        }
        for extreme in [0, i64::MAX as u64, u64::MAX] {
            for way in ["after", "before"] {
                served.api(&format!(
                    "events?time={time}&skip={extreme}&direction={way}"
                ));
            }
            for place in [
                format!("time={time}&slack={}", extreme / 2),
                format!("index={extreme}&step=next"),
                format!("index={extreme}&step=previous"),
            ] {
                let reply = served.get(&format!("api/interval?track=0&events=1&{place}"));
                assert!([200, 404].contains(&reply.status), "{reply:?}");
            }
        }
    }
}

#[test]
fn a_taken_port_or_a_missing_trace_prints_no_address() {
    let (trace, taken) = (Trace::ticks(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = taken.local_addr().unwrap().port().to_string();
    let refused = trace.run("view", &["--no-open", "--port", &port]);
    refused.says(2, "--port 0 picks a free one");
    let missing = run(&["view", "--no-open", "--port", "0", &trace.file("absent")]);
    missing.says(2, "absent");
    assert_eq!(refused.stdout + &missing.stdout, "");
}

#[cfg(target_os = "linux")]
#[test]
fn having_no_browser_is_only_a_note() {
    let (trace, empty) = (Trace::ticks(), tempfile::tempdir().unwrap());
    let mut command = std::process::Command::new(crate::support::PROGRAM);
    command.args(["view", trace.path(), "--port", "0", "--no-cache"]);
    let mut served = Served::start(command.env_clear().env("PATH", empty.path()));
    served.wait_for("note: no browser could be started");
    assert_eq!(served.api("timeline")["events"], 3);
}

#[cfg(unix)]
#[test]
fn an_interrupt_leaves_no_temporary_files() {
    use std::os::unix::process::ExitStatusExt;

    let folder = tempfile::tempdir().unwrap();
    let files = || std::fs::read_dir(folder.path()).unwrap().count();
    let mut command = view(folder.path(), &[crate::support::ARCHIVE, "--no-cache"]);
    let mut served = Served::start(command.env("TMPDIR", folder.path()));
    assert_eq!(files(), 1, "the unpacked archive");
    let interrupt = format!("kill -INT {}", served.child.id());
    let mut shell = std::process::Command::new("sh");
    assert!(shell.args(["-c", &interrupt]).status().unwrap().success());
    assert_eq!(served.child.wait().unwrap().signal(), Some(2));
    assert_eq!(files(), 0);
}
