//! A snapshot's files, and the frames in its buffers.

use sillage_synth::arm::frames;

use super::case::Case;

const CODE: &str = "main: nop; .a: jcc main";
const PACKETS: &str = "sync; on; at main 0; atoms EE";
const FLOW: &str = "[on] main .a main .a [off to main]";

#[test]
fn the_files_may_be_saved_in_any_usual_way() {
    let ways: [fn(&str) -> Vec<u8>; 7] = [
        |text| {
            text.replace("etm\n", "etm  # checked\n")
                .replace("0x10\n", "0x10\t; ID\n")
                .into()
        },
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}; saved by a debugger\n\n{text}").into(),
        |text| text.replace('=', " = ").replace('\n', " \n\n").into(),
        |text| {
            text.replace("TRC", "trc")
                .replace("[device]", "[Device]")
                .replace("0x", "0X")
                .into()
        },
        |text| text.trim_end().into(),
        |text| {
            [0xfeff]
                .into_iter()
                .chain(text.encode_utf16())
                .flat_map(u16::to_le_bytes)
                .collect()
        },
    ];
    for (index, save) in ways.into_iter().enumerate() {
        let case = Case::new(CODE);
        case.write(&case.bytes(PACKETS), save);
        let opened = case.open_written(None).unwrap();
        assert_eq!(
            (&*case.inner.describe(&opened.flow), opened.notices.len()),
            (FLOW, 0),
            "{index}"
        );
    }
}

#[test]
fn a_mistake_is_named_with_its_file() {
    for (right, wrong, file, cause) in [
        ("TRCIDR2=0x488", "TRCIDR2=big", "etm.ini", "big"),
        ("TRCCONFIGR", "TRCCONFIG", "etm.ini", "TRCCONFIGR"),
        ("trace.bin", "absent.bin", "trace.ini", "absent.bin"),
        ("source_data", "zip", "trace.ini", "none of coresight"),
        (
            "name=etm",
            "name=unit",
            "trace.ini",
            "no device is named etm",
        ),
        ("metadata=", "meta=", "snapshot.ini", "metadata"),
    ] {
        let case = Case::new(CODE);
        case.write(&case.bytes(PACKETS), |text| {
            text.replace(right, wrong).into()
        });
        let notices = case.open_written(None).err().unwrap();
        let is_named = notices
            .iter()
            .any(|it| it.path.ends_with(file) && it.message.contains(cause));
        assert!(is_named, "{wrong}: {notices:?}");
    }
}

#[test]
fn a_source_with_no_configuration_is_named_and_the_others_go_on() {
    let case = Case {
        format: "coresight",
        ..Case::new(CODE)
    };
    for stride in 1..20 {
        let (own, mut mixed) = (case.bytes(&format!("db 95 80; {PACKETS}")), Vec::new());
        for part in own.chunks(stride) {
            mixed.extend(part.iter().map(|&byte| (0x10, byte)).chain([(0x22, 0xf7)]));
        }
        case.write(&frames::of(&mixed), |text| text.into());
        let opened = case.open_written(None).unwrap();
        assert_eq!(case.inner.describe(&opened.flow), FLOW);
        let strangers = own.len().div_ceil(stride);
        assert_eq!(
            Vec::from_iter(opened.notices.iter().map(|it| it.message.clone())),
            [
                format!("trace ID 0x22 has no configuration; its {strangers} bytes are skipped"),
                "trace ID 0x10: 2 bytes come before a sync point, and cannot be decoded".into()
            ]
        );
    }
}
