//! A32 and T32 code, under ETMv4, PTM and ETMv3.

use super::case::Case;

/// NOP, BLX f and B main in A32; then NOP, a 32-bit NOP, and BX LR in T32.
const MIXED: &str = "org 8000; main: db 00 f0 20 e3; .a: db 00 00 00 fa; .b: db fc ff ff ea
                     f: db 00 bf; .w: db af f3 00 80; .r: db 70 47";
const SYNC: &str = "db 00 00 00 00 00 80";

fn older(kind: &str, control: u32) -> Case {
    let id = if kind == "PTM" {
        0x411c_f312
    } else {
        0x410c_f250
    };
    Case {
        unit: format!("{kind}\n[regs]\nETMTRACEIDR=16\nETMCR={control}\nETMIDR={id}\nETMCCER=0"),
        ..Case::new(MIXED)
    }
}

#[test]
fn a_call_changes_the_instruction_set() {
    Case::new(MIXED).gives(
        "sync; on; arm main 0; atoms EE; arm .b; atoms E",
        "[on] main .a f .w .r .b [off to main]",
    );
}

#[test]
fn ptm_has_an_address_in_the_place_of_an_atom() {
    let start = format!("{SYNC}; db 08 00 80 00 00 21");
    let whole = "[on] main .a f .w .r .b [off to main]";
    older("PTM", 0).gives(&format!("{start}; db 84; db 85 80 81 80 08; db 84"), whole);
    older("PTM", 1 << 29).gives(&format!("{start}; db 84 84 84"), whole);
}

#[test]
fn etmv3_has_an_atom_for_each_instruction_and_its_data_is_skipped() {
    let start = format!("{SYNC}; db 08 21 00 80 00 00");
    let whole = "[on] main .a f .w .r .b [off to main]";
    older("ETM3.5", 0).gives(&format!("{start}; db 94; db 85 80 81 80 08; db 84"), whole);
    let case = older("ETM3.5", 1 << 2);
    case.gives(
        &format!("{start}; db 84; db 06 ff; db 90; db 85 80 81 80 08; db 84"),
        whole,
    );
    let notices = case.open_written(None).unwrap().notices;
    assert!(notices[0].message.contains("data trace is not supported"));
}

#[test]
fn a_cortex_ms_handler_may_return_straight_into_the_next() {
    let case = Case {
        core: "Cortex-M7",
        ..Case::new("org 8000; main: db 00 bf; .a: db fd e7; one: db 70 47; two: db 70 47")
    };
    case.gives(
        "sync; on; thumb main 0; db 06 1f; thumb .a; thumb one; atoms E; eret
         db 06 1d; thumb 0xfffffff8; thumb two; atoms E; eret; thumb .a; atoms E",
        "[on] main [interrupt 0xf at .a to one] one [interrupt 0xe at .a to two] two .a [off to main]",
    );
}
