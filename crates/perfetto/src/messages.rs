//! The part of Perfetto's protocol that is written. A field whose zero must be told is an `Option`.

use prost::Message;

pub const SLICE_BEGIN: i32 = 1;
pub const SLICE_END: i32 = 2;
pub const INSTANT: i32 = 3;
pub const COUNTER: i32 = 4;

#[derive(Message)]
pub struct Packet {
    #[prost(message, tag = "1")]
    pub bundle: Option<Bundle>,
    #[prost(uint64, optional, tag = "8")]
    pub time: Option<u64>,
    #[prost(uint32, tag = "10")]
    pub sequence: u32,
    #[prost(message, tag = "11")]
    pub event: Option<TrackEvent>,
    #[prost(message, tag = "45")]
    pub system: Option<SystemInfo>,
    #[prost(message, tag = "60")]
    pub track: Option<TrackDescriptor>,
    #[prost(uint32, tag = "98")]
    pub machine: u32,
}

#[derive(Message)]
pub struct SystemInfo {
    #[prost(message, tag = "1")]
    pub kernel: Option<Kernel>,
}

#[derive(Message)]
pub struct Kernel {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "3")]
    pub release: String,
}

#[derive(Message)]
pub struct Bundle {
    #[prost(uint32, required, tag = "1")]
    pub cpu: u32,
    #[prost(message, tag = "2")]
    pub event: Option<KernelEvent>,
}

#[derive(Message)]
pub struct KernelEvent {
    #[prost(uint64, required, tag = "1")]
    pub time: u64,
    #[prost(uint32, required, tag = "2")]
    pub tid: u32,
    #[prost(message, tag = "4")]
    pub switch: Option<Switch>,
    #[prost(message, tag = "11")]
    pub frequency: Option<Frequency>,
    #[prost(message, tag = "20")]
    pub waking: Option<Waking>,
}

#[derive(Message)]
pub struct Switch {
    #[prost(string, tag = "1")]
    pub prev_name: String,
    #[prost(int32, required, tag = "2")]
    pub prev_tid: i32,
    #[prost(int64, required, tag = "4")]
    pub prev_state: i64,
    #[prost(string, tag = "5")]
    pub next_name: String,
    #[prost(int32, required, tag = "6")]
    pub next_tid: i32,
}

#[derive(Message)]
pub struct Waking {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(int32, required, tag = "2")]
    pub tid: i32,
}

#[derive(Message)]
pub struct Frequency {
    #[prost(uint32, required, tag = "1")]
    pub kilohertz: u32,
    #[prost(uint32, required, tag = "2")]
    pub cpu: u32,
}

#[derive(Message)]
pub struct TrackDescriptor {
    #[prost(uint64, tag = "1")]
    pub id: u64,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(message, tag = "3")]
    pub process: Option<Process>,
    #[prost(message, tag = "4")]
    pub thread: Option<Thread>,
    #[prost(uint64, tag = "5")]
    pub parent: u64,
    #[prost(message, tag = "8")]
    pub counter: Option<()>,
}

#[derive(Message)]
pub struct Process {
    #[prost(int32, required, tag = "1")]
    pub pid: i32,
    #[prost(string, tag = "6")]
    pub name: String,
}

#[derive(Message)]
pub struct Thread {
    #[prost(int32, required, tag = "1")]
    pub pid: i32,
    #[prost(int32, required, tag = "2")]
    pub tid: i32,
    #[prost(string, tag = "5")]
    pub name: String,
}

#[derive(Message)]
pub struct TrackEvent {
    #[prost(message, repeated, tag = "4")]
    pub arguments: Vec<Argument>,
    #[prost(int32, tag = "9")]
    pub kind: i32,
    #[prost(uint64, tag = "11")]
    pub track: u64,
    #[prost(string, tag = "23")]
    pub name: String,
    #[prost(int64, optional, tag = "30")]
    pub value: Option<i64>,
}

#[derive(Message)]
pub struct Argument {
    #[prost(int64, optional, tag = "4")]
    pub number: Option<i64>,
    #[prost(string, optional, tag = "6")]
    pub text: Option<String>,
    #[prost(string, tag = "10")]
    pub name: String,
}

impl Argument {
    pub fn of_number(name: &str, number: i64) -> Self {
        Self {
            number: Some(number),
            text: None,
            name: name.into(),
        }
    }

    pub fn of_text(name: &str, text: &str) -> Self {
        Self {
            number: None,
            text: Some(text.into()),
            name: name.into(),
        }
    }
}
