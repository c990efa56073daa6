use super::builder::{bare, fields, single};

fn ctf1(order: &str, members: &str, data: &[u8]) -> String {
    single(bare(order, "", members), data.into()).story_by(fields)
}

/// The members are named `m0`, `m1` and so on.
fn ctf2(classes: &[&str], data: &[u8]) -> String {
    let member = |(index, class)| format!(r#"{{"name":"m{index}","field-class":{{{class}}}}}"#);
    let members: Vec<_> = classes.iter().enumerate().map(member).collect();
    let payload = format!(
        r#"{{"type":"structure","member-classes":[{}]}}"#,
        members.join(",")
    );
    let metadata = format!(
        "\x1e{}\x1e{}\x1e{{\"type\":\"event-record-class\",\"payload-field-class\":{payload}}}",
        r#"{"type":"preamble","version":2}"#, r#"{"type":"data-stream-class"}"#
    );
    single(metadata, data.into()).story_by(fields)
}

fn fixed(kind: &str, bits: u32) -> String {
    format!(r#""type":"fixed-length-{kind}","length":{bits},"byte-order":"little-endian""#)
}

#[test]
fn numbers_in_both_byte_orders() {
    let bits =
        "integer { size = 3; } a; integer { size = 9; signed = true; } b; integer { size = 4; } c;";
    let padded = "integer { size = 1; } a; integer { size = 8; align = 32; } b;";
    let float = "floating_point { exp_dig = 8; mant_dig = 24; } a;";
    let double = "floating_point { exp_dig = 11; mant_dig = 53; } a;";
    let straddling =
        "integer { size = 4; } a; integer { size = 64; align = 1; } b; integer { size = 4; } c;";
    let cases: &[(&str, &[u8], &str, &str)] = &[
        (
            "u8 a; u16 b; u32 c;",
            &[1, 2, 0, 3, 0, 0, 0],
            "1,2,3",
            "1,512,50331648",
        ),
        (
            "integer { size = 24; signed = true; } a;",
            &[0xfe, 0xff, 0xff],
            "-2",
            "-65537",
        ),
        (
            "integer { size = 16; byte_order = be; } a; u16 b;",
            &[0, 1, 0, 1],
            "1,256",
            "1,1",
        ),
        (bits, &[0b1111_0101, 0b0110_1111], "5,-2,6", "7,-170,15"),
        (padded, &[1, 9, 9, 9, 7], "1,7", "0,7"),
        (
            straddling,
            &[0x21, 0, 0, 0, 0, 0, 0, 0, 0x30],
            "1,2,3",
            "2,1152921504606846979,0",
        ),
        (
            float,
            &[0x40, 0, 0, 0x40],
            "2.0000152587890625",
            "2.0000152587890625",
        ),
        (
            double,
            &[0, 0, 0, 0, 0, 0, 0xf8, 0x3f],
            "1.5",
            "3.13984e-319",
        ),
        ("enum : u16 { a, b } e;", &[1, 0], "1", "256"),
        ("u16 a[2];", &[1, 0, 2, 0], "[1,2]", "[256,512]"),
    ];
    for &(members, data, little, big) in cases {
        assert_eq!(ctf1("le", members, data), little, "{members}");
        assert_eq!(ctf1("be", members, data), big, "{members}");
    }
}

#[test]
fn wide_integers() {
    let (wide, data) = (fixed("unsigned-integer", 72), [0, 0, 0, 0, 0, 0, 0, 0, 1]);
    let cases = [
        (ctf2(&[&wide], &data), "18446744073709551616"),
        (ctf2(&[&wide.replace("little", "big")], &data), "1"),
        (ctf2(&[&fixed("signed-integer", 4096)], &[0xff; 512]), "-1"),
    ];
    for (story, value) in cases {
        assert_eq!(story, format!("wide-integer:metadata {value}"));
    }
}

#[test]
fn compound_fields() {
    let variant = "enum : u8 { a, b } tag; variant <tag> { u16 a; string b; } v;";
    let cases: &[(&str, &[u8], &str)] = &[
        ("string a; u8 b;", b"hi\0\x01\0\x02", "'hi',1 '',2"),
        (
            "integer { size = 8; encoding = UTF8; } a[4];",
            b"ab\0xwxyz",
            "'ab' 'wxyz'",
        ),
        (
            "u8 n; integer { size = 8; encoding = UTF8; } a[n];",
            b"\x03abc\0",
            "3,'abc' 0,''",
        ),
        (
            "u8 n; struct { u8 a; string b; } s[n];",
            b"\x02\x01x\0\x02\0",
            "2,[{1,'x'},{2,''}]",
        ),
        ("u8 n; u8 a[2][n];", &[2, 1, 2, 3, 4], "2,[[1,2],[3,4]]"),
        ("integer { size = 2; } a[4];", &[0b1110_0100], "[0,1,2,3]"),
        (
            "u8 a; struct { u8 b; } align(32) s;",
            &[1, 9, 9, 9, 2],
            "1,{2}",
        ),
        (variant, b"\0\x05\0\x01x\0", "0,5 1,'x'"),
        (variant, b"\0\x05\0\x02x\0", "0,5 s@3-3"),
    ];
    for &(members, data, expected) in cases {
        assert_eq!(ctf1("le", members, data), expected, "{members}");
    }
}

#[test]
fn lengths_from_other_scopes() {
    let stream = "packet.context := struct { u8 a; }; event.header := struct { u8 b; };
        event.context := struct { u8 c; };";
    let members =
        "u8 x[stream.packet.context.a]; u8 y[stream.event.header.b]; u8 z[stream.event.context.c];";
    let data = vec![1, 2, 0, 10, 20, 21, 0, 1, 11, 30];
    let story = single(bare("le", stream, members), data).story_by(fields);
    assert_eq!(story, "[10],[20,21],[] [11],[],[30]");
}

#[test]
fn classes_that_only_ctf_2_has() {
    let (byte, flag) = (fixed("unsigned-integer", 8), fixed("boolean", 8));
    let first = r#"{"origin":"event-record-payload","path":["m0"]}"#;
    let optional =
        format!(r#""type":"optional","selector-field-location":{first},"field-class":{{{byte}}}"#);
    let blob = format!(r#""type":"dynamic-length-blob","length-field-location":{first}"#);
    let reversed = format!(r#"{byte},"bit-order":"last-to-first""#);
    let map = fixed("bit-map", 8) + r#","flags":{"low":[[0,0]]}"#;
    let cases: &[(&[&str], &[u8], &str)] = &[
        (&[&flag, &optional], &[2, 7, 0], "true,7 false,none"),
        (&[&byte, &blob], &[2, 0xab, 0xcd, 0], "2,[ab, cd] 0,[]"),
        (
            &[r#""type":"static-length-blob","length":1"#],
            &[0xef],
            "[ef]",
        ),
        (
            &[r#""type":"variable-length-unsigned-integer""#],
            &[0x80, 1, 5],
            "128 5",
        ),
        (
            &[r#""type":"variable-length-signed-integer""#],
            &[0x7f],
            "-1",
        ),
        (&[&fixed("bit-array", 8), &map], &[3, 1], "3,1"),
        (&[&reversed], &[0x80], "1"),
        (&[&fixed("floating-point-number", 16)], &[0, 0xc1], "-2.5"),
    ];
    for &(classes, data, expected) in cases {
        assert_eq!(ctf2(classes, data), expected, "{classes:?}");
    }
}

#[test]
fn texts_in_utf_16_and_utf_32() {
    let cases: [(&str, &[u8]); 4] = [
        ("utf-16le", b"\xe9\0\x3d\xd8\0\xde\0\0"),
        ("utf-16be", b"\0\xe9\xd8\x3d\xde\0\0\0"),
        ("utf-32le", b"\xe9\0\0\0\0\xf6\x01\0\0\0\0\0"),
        ("utf-32be", b"\0\0\0\xe9\0\x01\xf6\0\0\0\0\0"),
    ];
    for (encoding, data) in cases {
        let ended = format!(r#""type":"null-terminated-string","encoding":"{encoding}""#);
        let sized = format!(
            r#""type":"static-length-string","length":{},"encoding":"{encoding}""#,
            data.len()
        );
        assert_eq!(
            ctf2(&[&ended, &sized], &data.repeat(2)),
            "'é😀','é😀'",
            "{encoding}"
        );
    }
}

#[test]
fn a_length_that_the_data_cannot_hold_is_refused() {
    let data = [
        &0u64.to_le_bytes()[..],
        &(1u64 << 60).to_le_bytes(),
        &[1; 40],
    ]
    .concat();
    for element in ["u8", "u64", "string", "integer { size = 1; }"] {
        let story = ctf1("le", &format!("u64 n; {element} a[n];"), &data);
        assert_eq!(story, "0,[] s@8-48", "{element}");
    }
}

#[test]
fn elements_that_take_no_space_are_bounded() {
    let data = [2u64.to_le_bytes(), u64::MAX.to_le_bytes()].concat();
    let trace = single(bare("le", "", "u64 n; struct {} a[n];"), data);
    assert_eq!(trace.story_by(fields), "2,[{},{}] s@8-8");
    assert!(trace.causes()[0].contains("elements that take no space"));
    assert_eq!(ctf1("le", "struct {} a;", &[1, 2]), "s@0-2");
}
