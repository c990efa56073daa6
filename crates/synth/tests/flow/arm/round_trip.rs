//! Random programs through the encoder and back, whole and damaged.

use std::sync::Arc;

use fastrand::Rng;
use sillage_flow::{Fault, Flow};
use sillage_synth::arm::{Settings, frames};
use sillage_synth::{Form, Isa, Random, Recording, Unit};

use super::case::{self, Case};
use crate::frames::Frames;
use crate::garbage::{damage, exercise};
use crate::round_trip::seeds;
use crate::support::{FIRST, Folder, assert_same, walk};

fn any_settings(rng: &mut Rng) -> Settings {
    let is_ete = rng.bool();
    Settings {
        is_ete,
        version: rng.u64(u64::from(is_ete)..=2),
        sync_bytes: [40, 150, 600, 4096][rng.usize(..4)],
        return_stack: [0, 0, 3, 15][rng.usize(..4)],
        speculation: [0, 0, 1, 20][rng.usize(..4)],
        has_timestamps: rng.u8(..5) > 0,
        has_cycles: rng.bool(),
        has_context_ids: rng.bool(),
        traces_kernel: rng.bool(),
        seed: rng.u64(..),
    }
}

/// So many stretches of the path are lost.
fn record(random: &Random, settings: &Settings, overflows: usize) -> (Folder, Recording<Settings>) {
    let (folder, mut recording) = (Folder::new(), Recording::per_thread(settings, &[FIRST]));
    folder.exec(&mut recording, FIRST, "code", &random.program);
    recording.turn(0, FIRST, |etm| {
        for (index, part) in random
            .path
            .chunks(random.path.len().div_ceil(overflows + 1))
            .enumerate()
        {
            let (lost, kept) = part.split_at(50 * usize::from(index > 0));
            if index > 0 {
                etm.overflow(lost);
            }
            etm.run(kept);
        }
    });
    (folder, recording)
}

fn open(folder: &Folder, bytes: &[u8], slice_bytes: Option<u64>) -> Option<Arc<Flow>> {
    let options = sillage_open::Options {
        slice_bytes,
        ..Default::default()
    };
    Some(folder.open_with(bytes, options).ok()?.flow)
}

#[test]
fn every_instruction_comes_back_whatever_the_settings_the_slices_and_the_jobs() {
    for seed in seeds(64) {
        let (random, rng) = (Random::of(Isa::A64, seed, 6000), &mut Rng::with_seed(!seed));
        let (settings, overflows) = (any_settings(rng), rng.usize(..3));
        let (folder, recording) = record(&random, &settings, overflows);
        let bytes = recording.perf_data(&Form::default());
        let whole = walk(&open(&folder, &bytes, None).unwrap(), 1).remove(0);
        for (slice_bytes, jobs) in [(None, 1), (Some(1), 1), (Some(300), 3)] {
            let walked = walk(&open(&folder, &bytes, slice_bytes).unwrap(), jobs).remove(0);
            let what = format!("seed {seed}, {slice_bytes:?}, {settings:?}");
            assert_same(&walked.instructions, &recording.cpus[0].truth, &what);
            assert_eq!(walked.gaps, vec![Fault::Overflow; overflows], "{what}");
            assert_same(&walked.times, &whole.times, &what);
        }
    }
}

#[test]
fn a_random_programs_stacks_are_true() {
    for seed in seeds(16) {
        let random = Random::of(Isa::A64, seed, 3000);
        let settings = Settings {
            traces_kernel: true,
            ..any_settings(&mut Rng::with_seed(!seed))
        };
        let (folder, recording) = record(&random, &settings, 0);
        let ran = random.path.iter().zip(&random.stacks);
        let mut truth = ran
            .filter(|(it, _)| it.end != it.address)
            .map(|(_, stack)| stack);
        for (_, instructions, found) in Frames::of(&folder.open(&recording), &random.program).runs {
            let stack = truth.nth(instructions - 1).unwrap().iter();
            let stack = Vec::from_iter(stack.map(|&it| random.program.place(it)));
            assert_eq!(found, stack, "seed {seed}");
        }
        assert_eq!(truth.next(), None);
    }
}

#[test]
fn a_damaged_recording_ends_in_gaps_or_a_refusal() {
    let mut gaps = 0;
    for seed in seeds(64) {
        let (random, rng) = (Random::of(Isa::A64, seed, 2000), &mut Rng::with_seed(!seed));
        let (folder, recording) = record(&random, &any_settings(rng), 0);
        let mut bytes = recording.perf_data(&Form::default());
        let length = bytes.len();
        let mut rest = bytes.split_off(length - recording.cpus[0].bytes().len() - 900);
        (0..rng.usize(1..8)).for_each(|_| damage(&mut rest, rng));
        bytes.extend(rest);
        let flow = open(&folder, &bytes, rng.bool().then_some(1));
        gaps += flow
            .iter()
            .flat_map(exercise)
            .map(|it| it.gaps.len())
            .sum::<usize>();
    }
    assert!(gaps > 30, "{gaps}");
}

#[test]
fn random_bytes_in_any_protocol_end_in_gaps() {
    let mut instructions = 0;
    for seed in seeds(96) {
        let (rng, mut case) = (&mut Rng::with_seed(seed), Case::new("org 8000; main: nop"));
        let code = &mut case.inner.program.sections[0].bytes;
        code.resize(4096, 0);
        rng.fill(code);
        let (cr, ccer) = (rng.u32(..) & !(1 << 20), rng.u32(..));
        let older = |kind, id| {
            format!(
                "{kind}\n[regs]\nETMTRACEIDR=16\nETMCR={}\nETMIDR={id}\nETMCCER={ccer}",
                cr & !0xc000
            )
        };
        let start;
        (case.unit, start) = match seed % 4 {
            0 => (case::unit(&any_settings(rng)), "sync; on; at main 0"),
            1 => (case::unit(&any_settings(rng)), "sync; on; thumb main 0"),
            2 => (
                older("PTM", 0x411c_f312),
                "db 00 00 00 00 00 80 08 01 80 00 00 01",
            ),
            _ => (
                older("ETM3", 0x411c_f250),
                "db 00 00 00 00 00 80 08 01 00 80 00 00",
            ),
        };
        case.core = ["Cortex-A7", "Cortex-M33"][rng.usize(..2)];
        let mut bytes = Vec::new();
        for _ in 0..60 {
            bytes.extend(case.bytes(start));
            bytes.extend((0..rng.usize(..24)).map(|_| rng.u8(..) | [0, 0xc0][rng.usize(..2)]));
        }
        if rng.bool() {
            case.format = "coresight";
            bytes = frames::of(&Vec::from_iter(bytes.into_iter().map(|it| (16, it))));
        }
        let walked = exercise(&case.open(&bytes, rng.bool().then_some(1)));
        instructions += walked.iter().map(|it| it.instructions.len()).sum::<usize>();
    }
    assert!(instructions > 1000, "{instructions}");
}
