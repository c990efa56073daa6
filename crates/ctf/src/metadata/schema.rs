//! How a trace's bytes are laid out, in CTF 2's vocabulary, with every name resolved.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Version {
    #[default]
    Ctf1,
    Ctf2,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TraceClass {
    pub version: Version,
    /// What packets with a [`Role::MetadataUuid`] field must carry.
    pub uuid: Option<[u8; 16]>,
    pub identity: Identity,
    pub env: Vec<(String, EnvValue)>,
    pub packet_header: Option<Structure>,
    pub clocks: Vec<ClockClass>,
    pub streams: Vec<StreamClass>,
    /// Every [`Key`] is below this.
    pub key_count: u32,
}

/// The structures of which packets and events consist, in the order in which they are decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Section {
    PacketHeader,
    PacketContext,
    EventHeader,
    CommonContext,
    SpecificContext,
    Payload,
}

/// Folders whose traces have the same name and unique id are chunks of one trace.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Identity {
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub uid: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EnvValue {
    Integer(i128),
    Text(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClockClass {
    pub identity: Identity,
    pub description: Option<String>,
    /// Cycles a second, never zero.
    pub frequency: u64,
    /// The clock reads zero this long after its origin: seconds plus cycles.
    pub offset_seconds: i64,
    /// Always below `frequency`.
    pub offset_cycles: u64,
    pub origin: ClockOrigin,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum ClockOrigin {
    #[default]
    Unknown,
    UnixEpoch,
    Named(Identity),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StreamClass {
    pub id: u64,
    /// Index in [`TraceClass::clocks`].
    pub clock: Option<usize>,
    pub packet_context: Option<Structure>,
    pub event_header: Option<Structure>,
    pub common_context: Option<Structure>,
    pub events: Vec<EventClass>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct EventClass {
    pub id: u64,
    pub name: Option<String>,
    /// LTTng's scale, from 0 (emergency) to 14 (debug).
    pub log_level: Option<u8>,
    pub emf_uri: Option<String>,
    pub specific_context: Option<Structure>,
    pub payload: Option<Structure>,
}

/// A register of the decoder. A field that gives a length or selects an option saves its value
/// under a key, and the later field that depends on it names the same key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(pub u32);

#[derive(Clone, Debug, PartialEq)]
pub enum FieldClass {
    Scalar(Scalar),
    Text(Text),
    Blob(Blob),
    Structure(Structure),
    Array(Box<Array>),
    Optional(Box<Optional>),
    Variant(Variant),
}

/// A field that holds one number.
#[derive(Clone, Debug, PartialEq)]
pub struct Scalar {
    pub encoding: ScalarEncoding,
    pub kind: ScalarKind,
    pub roles: Vec<Role>,
    pub saves: Vec<Key>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarEncoding {
    Fixed {
        /// Above 64 only for a plain integer with no role and no key, and for a float.
        bits: u32,
        /// In bits, a power of two.
        align: u64,
        byte_order: ByteOrder,
        /// The bit order is the opposite of the one that is natural for `byte_order`.
        reversed: bool,
    },
    /// Integers only.
    Leb128,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByteOrder {
    Little,
    Big,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ScalarKind {
    /// An enumeration when it has mappings.
    Integer {
        signed: bool,
        /// 2, 8, 10 or 16.
        base: u8,
        /// One for each label, in the order of the metadata.
        mappings: Vec<Mapping>,
    },
    Boolean,
    /// A bit map when it has flags, whose ranges are of bit indexes.
    BitArray {
        flags: Vec<Mapping>,
    },
    /// IEEE 754 binary16, binary32, binary64 or binary128.
    Float,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mapping {
    pub label: String,
    pub ranges: Ranges,
}

/// Inclusive bounds.
pub type Ranges = Vec<(i128, i128)>;

/// What the reader itself does with a field's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    PacketMagic,
    /// On a 16-byte [`Blob`].
    MetadataUuid,
    StreamClassId,
    StreamId,
    PacketTotalBits,
    PacketContentBits,
    /// The packet's beginning in a packet context, the event's time in an event header. Elsewhere,
    /// which only CTF 1.8 allows, it moves the clock on for the events that follow.
    Timestamp,
    PacketEndTimestamp,
    DiscardedEvents,
    PacketSequence,
    EventClassId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    Static(u64),
    Dynamic(Key),
}

/// Text, aligned on a byte.
#[derive(Clone, Debug, PartialEq)]
pub struct Text {
    /// In bytes. Without one, the text ends after its first null code unit.
    pub length: Option<Length>,
    pub encoding: TextEncoding,
    /// In bits, a power of two, at least 8.
    pub align: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextEncoding {
    Utf8,
    Utf16(ByteOrder),
    Utf32(ByteOrder),
}

/// Bytes, aligned on a byte.
#[derive(Clone, Debug, PartialEq)]
pub struct Blob {
    pub length: Length,
    pub roles: Vec<Role>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Structure {
    /// In bits. The members' alignments count too: see [`FieldClass::alignment`].
    pub min_align: u64,
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    /// As shown to the user, so without TSDL's escaping underscore.
    pub name: String,
    pub class: FieldClass,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub min_align: u64,
    pub length: Length,
    pub element: FieldClass,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Optional {
    pub selector: Key,
    /// The selector's values for which the field is there; `None` for a boolean selector.
    pub ranges: Option<Ranges>,
    pub selector_signed: bool,
    pub class: FieldClass,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    pub selector: Key,
    pub selector_signed: bool,
    /// The first whose ranges hold the selector's value is the one that is there.
    pub options: Vec<VariantOption>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct VariantOption {
    pub name: Option<String>,
    pub ranges: Ranges,
    pub class: FieldClass,
}

impl FieldClass {
    /// The multiple of bits, counted from the start of the packet, at which the field starts.
    pub fn alignment(&self) -> u64 {
        match self {
            Self::Scalar(scalar) => match scalar.encoding {
                ScalarEncoding::Fixed { align, .. } => align,
                ScalarEncoding::Leb128 => 8,
            },
            Self::Text(text) => text.align,
            Self::Blob(_) => 8,
            Self::Structure(structure) => structure.alignment(),
            Self::Array(array) => array.min_align.max(array.element.alignment()),
            Self::Optional(_) | Self::Variant(_) => 1,
        }
    }
}

impl Structure {
    pub fn alignment(&self) -> u64 {
        let members = self.members.iter().map(|member| member.class.alignment());
        members.fold(self.min_align.max(1), u64::max)
    }
}
