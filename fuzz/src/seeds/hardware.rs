//! One short run of one small program, as each kind of hardware would trace it.

use std::fs;
use std::path::Path;

use sillage_synth::{
    Form, Hardware, Isa, Mapping, Program, Recording, Settings, Thread, Unit, arm, elf,
};

use super::Seeds;

const CODE: &str = "main: nop; .a: call work; jcc .a; call*; jmp*; work: mov; jcc .b; nop; .b: ret";
const PATH: &str = "main T R T N R T T R N work N R main N R X";
const THREAD: Thread = Thread::main(100);

fn record<H: Hardware>(settings: &H, isa: Isa) -> (Recording<H>, Program) {
    let (program, mut recording) = (
        Program::assemble_for(isa, CODE),
        Recording::per_cpu(settings, 1),
    );
    let name = if isa == Isa::X86 { "code0" } else { "code1" };
    recording.exec(THREAD, "code");
    recording.map(
        THREAD,
        &Mapping::install(&program.sections[0], Path::new("."), name),
    );
    recording.run(0, THREAD, &program.path(PATH));
    (recording, program)
}

fn of_intel() -> (Recording, Program) {
    let settings = Settings {
        has_tsc: true,
        has_mtc: true,
        has_cyc: true,
        ..Settings::default()
    };
    record(&settings, Isa::X86)
}

fn of_arm() -> (Recording<arm::Settings>, Program) {
    let settings = arm::Settings {
        has_cycles: true,
        return_stack: 4,
        speculation: 4,
        ..arm::Settings::default()
    };
    record(&settings, Isa::A64)
}

pub fn write_companions() {
    _ = (of_intel(), of_arm());
    let index = "[device_list]\na=unit.ini\nb=core.ini\n[trace]\nmetadata=trace.ini";
    fs::create_dir_all("snapshot").expect("room");
    fs::write("snapshot/snapshot.ini", index).expect("room");
}

pub fn perf_files() -> Vec<Vec<u8>> {
    let forms = [false, true].map(|is_pipe| Form {
        is_pipe,
        ..Form::default()
    });
    let of_both = |form| [of_intel().0.perf_data(form), of_arm().0.perf_data(form)];
    forms.iter().flat_map(of_both).collect()
}

pub fn intel_pt() -> Seeds {
    let (recording, program) = of_intel();
    let code = &program.sections[0];
    vec![vec![
        recording.cpus[0].bytes().to_vec(),
        elf::file(code, code.address),
    ]]
}

pub fn coresight() -> Seeds {
    let (recording, program) = of_arm();
    let (code, packets) = (&program.sections[0], recording.cpus[0].bytes());
    let [configr, idr0, idr1, idr2, idr8] = recording.settings.registers();
    let etm4 = format!(
        "TRCTRACEIDR=1\nTRCCONFIGR={configr}\nTRCIDR0={idr0}\nTRCIDR1={idr1}\nTRCIDR2={idr2}\nTRCIDR8={idr8}"
    );
    let etm3 = |id| format!("ETMTRACEIDR=1\nETMCR=0x10001000\nETMCCER=0x400000\nETMIDR={id}");
    let framed = arm::frames::of(&Vec::from_iter(packets.iter().map(|&byte| (1, byte))));
    // Two sync packets, the second with the code's address in Thumb, then atoms and a branch.
    let older = b"\0\0\0\0\0\x80\x08\x20\x01\x10\x40\0\x84\x86\x84\x81\x20\x84\x88\x42\x05";
    let older_of_ptm = b"\0\0\0\0\0\x80\x08\x01\x10\x40\0\x20\x04\x84\x86\x84\x81\x20\x04\x84";
    let itm = b"\x01h\x0a\x34\x12\x30\x03i!\r\n\x20\x0e\x0f\x10\xc0\x05\x0e\x0f\x20\xc0\x09";
    let stm =
        b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\x0f\x0f\x30\x41\x30\x12\x64\x18\x32\x54\x76";
    let units: [(_, _, _, _, &[u8]); 7] = [
        ("ETM4", etm4.clone(), "Cortex-A53", "source_data", packets),
        ("ETM4", etm4.clone(), "Cortex-M55", "coresight", &framed),
        ("ETE", etm4, "Cortex-A710", "source_data", packets),
        ("ETM3", etm3(0x250), "Cortex-A7", "source_data", older),
        (
            "PTM",
            etm3(0x310),
            "Cortex-A15",
            "source_data",
            older_of_ptm,
        ),
        (
            "ITM",
            "ITMTCR=0x10003".into(),
            "Cortex-M4",
            "source_data",
            itm,
        ),
        (
            "STM",
            "STMTCSR=0x10005".into(),
            "Cortex-A53",
            "source_data",
            stm,
        ),
    ];
    let files = units.map(|(kind, registers, core, format, buffer)| {
        let texts = [
            format!("[device]\nname=u\nclass=trace_source\ntype={kind}\n[regs]\n{registers}"),
            format!("[device]\nname=c\nclass=core\ntype={core}\n[dump]\nfile=memory\naddress={:#x}", code.address),
            format!("[trace_buffers]\nbuffers=b\n[b]\nname=b\nfile=buffer\nformat={format}\n[core_trace_sources]\nc=u\n[timestamp]\nfrequency=1000"),
        ];
        [&texts.map(Vec::from)[..], &[code.bytes.clone(), buffer.to_vec()]].concat()
    });
    files.into()
}
