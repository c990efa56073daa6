//! What types and fields mean.

use super::*;

#[track_caller]
fn payload(fields: &str) -> Structure {
    clean(&event_with(fields))
        .streams
        .remove(0)
        .events
        .remove(0)
        .payload
        .unwrap()
}

#[track_caller]
fn check(fields: &str, expected: &str) {
    assert_eq!(sketch_members(&payload(fields)), expected);
}

fn scalars(fields: &str) -> Vec<Scalar> {
    let scalar = |member: Member| match member.class {
        FieldClass::Scalar(scalar) => scalar,
        other => panic!("{other:?}"),
    };
    payload(fields).members.into_iter().map(scalar).collect()
}

fn alignments(fields: &str) -> Vec<u64> {
    payload(fields)
        .members
        .iter()
        .map(|member| member.class.alignment())
        .collect()
}

#[test]
fn integer_attributes() {
    let found = scalars(
        "integer { size = 0x10; align = 040; signed = TRUE; byte_order = network; base = p; } a;",
    );
    let encoding = ScalarEncoding::Fixed {
        bits: 16,
        align: 32,
        byte_order: ByteOrder::Big,
        reversed: false,
    };
    let kind = ScalarKind::Integer {
        signed: true,
        base: 16,
        mappings: vec![],
    };
    assert_eq!((found[0].encoding, &found[0].kind), (encoding, &kind));
    check("integer { size = 1024ULL; } wide;", "wide:u1024");
}

#[test]
fn default_alignment_follows_size() {
    let fields = "integer { size = 5; } a; integer { size = 64; } b; string c; \
        floating_point { exp_dig = 11; mant_dig = 53; } d; struct { u8 x; } align(64) e;";
    assert_eq!(alignments(fields), [1, 8, 8, 8, 64]);
}

#[test]
fn four_float_formats() {
    for (exponent, mantissa, expected) in [
        (5, 11, "a:f16"),
        (8, 24, "a:f32"),
        (11, 53, "a:f64"),
        (15, 113, "a:f128"),
    ] {
        check(
            &format!("floating_point {{ exp_dig = {exponent}; mant_dig = {mantissa}; }} a;"),
            expected,
        );
    }
}

#[test]
fn labels_merge_and_count_on() {
    let found = scalars(
        r#"enum : integer { size = 8; signed = 1; } { z, "b c" = -5 ... -3, a, z = 9, int, } e;"#,
    );
    let ScalarKind::Integer { mappings, .. } = &found[0].kind else {
        panic!()
    };
    let shown: Vec<_> = mappings
        .iter()
        .map(|each| format!("{}{:?}", each.label, each.ranges))
        .collect();
    assert_eq!(
        shown,
        [
            "z[(0, 0), (9, 9)]",
            "b c[(-5, -3)]",
            "a[(-2, -2)]",
            "int[(10, 10)]"
        ]
    );
}

#[test]
fn only_aligned_encoded_bytes_are_text() {
    check(
        "typealias integer { size = 8; encoding = UTF8; } := char; u8 n; char a[2][3], b[n], c; \
         integer { size = 8; align = 1; encoding = ASCII; } d[2]; u8 e[2];",
        "n:u8>0 a:[2]text[3] b:text[#0] c:u8 d:[2]u8 e:[2]u8",
    );
}

#[test]
fn one_underscore_escapes_unless_names_would_clash() {
    check("u8 _a, __b, _, _c, __c;", "a:u8 _b:u8 :u8 c:u8 _c:u8");
    check("u8 __a, a, _a;", "__a:u8 a:u8 _a:u8");
}

#[test]
fn c_type_names_and_pointers() {
    let fields = "typealias u32 := unsigned  long; typealias u32 := void*; typealias u8 := struct page *; \
        u8 typedef pair[2]; unsigned /* */ long a; const u8 b; void *c; struct page * d; pair (e)[3];";
    check(fields, "a:u32 b:u8 c:u32 d:u8 e:[3][2]u8");
    let pointer = &scalars("typealias u32 := void *; void *p;")[0];
    assert!(matches!(pointer.kind, ScalarKind::Integer { base: 16, .. }));
}

#[test]
fn inner_aliases_hide_outer_ones() {
    check(
        "struct { typealias string := u8; u8 a; } s; u8 b;",
        "s:{a:text} b:u8",
    );
}

#[test]
fn bit_fields_do_not_cross_their_unit() {
    let fields = "typealias integer { size = 16; align = 16; } := short; short a:12, b:5, c:11; u8 d; short e:3;";
    check(fields, "a:u12 b:u5 c:u11 d:u8 e:u3");
    assert_eq!(alignments(fields), [16, 16, 1, 8, 1]);
    assert_eq!(
        findings(&event_with("u32 a:30, b:5;")),
        ["2 Note bit-field", "2 Error bit-field"]
    );
}

#[test]
fn a_target_has_one_key() {
    check(
        "u8 _n; u8 m; u8 a[_n][m]; struct { u8 b[event.fields._n]; } s[n];",
        "n:u8>0 m:u8>1 a:[#0][#1]u8 s:[#0]{b:[#0]u8}",
    );
}

#[test]
fn paths_lead_into_finished_and_open_structures() {
    check(
        "struct { u8 n; } h; struct { u8 n; u8 a[h.n]; u8 b[event.fields.s.n]; } s[2];",
        "h:{n:u8>0} s:[2]{n:u8>1 a:[#0]u8 b:[#1]u8}",
    );
}

#[test]
fn a_typedef_sees_the_fields_around_its_declaration() {
    check(
        "u8 n; typedef u8 bytes[n]; struct { string n; bytes b; } s;",
        "n:u8>0 s:{n:text b:[#0]u8}",
    );
}

#[test]
fn a_path_unknown_at_the_declaration_is_found_at_each_use() {
    check(
        "typedef u8 bytes[n]; struct { u8 n; bytes b; } s, t;",
        "s:{n:u8>0 b:[#0]u8} t:{n:u8>1 b:[#1]u8}",
    );
}

#[test]
fn options_match_labels_as_written_or_as_shown() {
    check(
        "enum : u8 { _a, b = 2 ... 4, unused } t; variant <t> { u8 _a; string _b; u32 c; } v;",
        "t:u8>0 v:<#0>(a[(0, 0)]:u8 | b[(2, 4)]:text | c[]:u32)",
    );
}

#[test]
fn a_named_variant_takes_a_tag_at_each_use() {
    check(
        "variant k { u8 a; }; enum e : u8 { a } s; enum e t; variant k <t> v; variant k <s> w;",
        "s:u8>1 t:u8>0 v:<#0>(a[(0, 0)]:u8) w:<#1>(a[(0, 0)]:u8)",
    );
}

#[test]
fn a_length_inside_a_variant_comes_from_the_option_that_is_there() {
    check(
        "enum : u8 { a, b } t; variant <t> { struct { u8 n; } a; struct { u32 n; } b; } v; u8 s[v.a.n];",
        "t:u8>0 v:<#0>(a[(0, 0)]:{n:u8>1} | b[(1, 1)]:{n:u32>1}) s:[#1]u8",
    );
}

#[test]
fn large_structures_find_every_field() {
    let members: String = (0..40).map(|index| format!("u8 f{index};")).collect();
    let sketch = sketch_members(&payload(&format!("{members} u8 s[f39];")));
    assert!(sketch.ends_with("f39:u8>0 s:[#0]u8"), "{sketch}");
    assert_eq!(
        findings(&event_with(&format!("{members} u8 f30;"))),
        ["2 Error duplicate-field"]
    );
}
