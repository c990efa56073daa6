//! A trace of three streams, and a few inputs for each small parser.

use std::path::Path;

use super::{Seeds, read, singly};
use crate::parsers::TOKEN;

const SCRIPT: &str = "1 0 switch 0 0 7; 2 1 switch 0 0 8; 3 0b syscall_entry_write fd=3 count=9
    4 1 packet; 5 0 waking 9; 6 1 discard; 7 0b syscall_exit_write ret=9; 8 0 switch 7 1 0
    9 1 switch 8 1 9";

const TEXTS: &[&str] = &[
    "latency > 5ms",
    "event sched_* where next_tid == 7",
    "loss",
    "net://relay.invalid:5344/host/h/s",
    "tcp://[::1]:1234",
    "COM3",
    "i100usg16l4be-o",
    "1.5,2 3,",
    "10%/2,30%-40%",
    "0,2-3",
    "trace:+pid,-period",
    "comm,tid,time",
    "2 GiB",
    "1.5ms",
    "0x1000",
    "6/85",
    "12.5%",
    "+01:00",
    "title = \"Motor\"\n[[event]]\nnames = [\"motor:step\"]\nsummary = \"A step.\"\n[event.fields]\n\
     phase = { meaning = \"Which.\", decode = \"enum\", values = { 1 = \"one: the first\" } }\n\
     lines = { meaning = \"Those on.\", flags = { 0x2 = \"two\" }, also = [\"pins\"] }\n\
     result = { meaning = \"How.\", decode = \"errno\", values = { -1 = \"none\" } }\n",
    "name: step\nID: 7\nformat:\n\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n\
     \tfield:char comm[16];\toffset:8;\tsize:16;\tsigned:0;\n\nprint fmt: \"%s\", REC->comm\n",
    "1000 20 old\r\n0x1000 0x10 Lazy:~new file.js:3\n2000 8 last",
];

const ROUTES: &[&str] = &[
    "timeline",
    "rows?tracks=0,1&begin=0&end=24&width=100",
    "overview?width=100",
    "interval?track=0&time=5&slack=1&events=1",
    "interval?track=1&index=1&step=next",
    "events?time=0&skip=1&limit=9&direction=after&event=sched_*&thread=7&cpu=0&where=next_tid+%3E+1",
    "summary?tracks=0,1&begin=0&end=24",
    "why?track=1&time=15&begin=0&end=24",
    "report?kind=syscalls&tracks=1&begin=0&end=24",
    "profile?tracks=1&begin=0&end=24&event=sample",
    "samples?tracks=1&begin=0&end=24",
    "reference?words=switch",
    "reference/entry?name=sched_switch",
    "calls/lanes?thread=0&axis=instructions&begin=0&end=50&grains=10&lanes=0,4",
    "calls/overview?thread=0&axis=time&begin=0&end=50&grains=10",
    "calls/span?thread=0&lane=4&from=0&number=0",
    "calls/longest?thread=0&function=1",
    "calls/convert?thread=0&axis=instructions&begin=0&end=50",
    "calls/instructions?thread=0&axis=instructions&begin=0&end=50&limit=9&folded=4",
];

/// It leaves the trace in the folder `scripted`.
pub fn several_streams() -> Vec<Vec<u8>> {
    let folder = Path::new("scripted");
    sillage_synth::lttng::write(folder, ("6.1.0", 13), SCRIPT);
    let names = ["channel0_0", "channel0_1", "channel1_0"];
    Vec::from(names.map(|name| read(folder.join(name))))
}

pub fn parsers() -> Seeds {
    let hosts = ["localhost:8000", "127.0.0.1", "[::1]:1"].iter().cycle();
    let requests = (ROUTES.iter().zip(hosts))
        .map(|(route, host)| format!("/{TOKEN}/api/{route}\n{host}").into_bytes());
    let texts = TEXTS.iter().map(|text| text.as_bytes().to_vec());
    let mut seeds = vec![several_streams()];
    seeds.extend(singly(texts.chain(requests)));
    seeds
}
