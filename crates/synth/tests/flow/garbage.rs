//! Random and damaged bytes end in gaps, and in no panic or hang.

use std::ops::ControlFlow;
use std::sync::Arc;

use fastrand::Rng;
use sillage_flow::calls::TreeBuilder;
use sillage_flow::{Depth, Flow, Options, Reader};
use sillage_intel_pt::Errata;
use sillage_synth::{Copied, Form, IpKind, Packets, Random};

use crate::case::Case;
use crate::round_trip::{any_settings, seeds};
use crate::support::{Traced, Walked, assert_same, finely_sliced, walk};

/// Reads it in every way. The count, the walk and the tree must agree.
pub fn exercise(flow: &Arc<Flow>) -> Vec<Walked> {
    let (walked, mut builder) = (walk(flow, 1), TreeBuilder::new(flow));
    Reader::new(flow, Options::default(), 2).for_each(|piece| builder.add(&piece, true));
    let in_trees: u64 = builder
        .finish()
        .0
        .iter()
        .map(|it| it.nodes[0].total.instructions)
        .sum();
    assert_eq!(
        in_trees,
        walked
            .iter()
            .map(|it| it.instructions.len() as u64)
            .sum::<u64>()
    );
    for (depth, is_like_perf) in [
        (Depth::Whole, true),
        (Depth::Addresses, false),
        (Depth::SyncPoints, false),
    ] {
        let mut options = Options::default();
        (options.depth, options.is_like_perf) = (depth, is_like_perf);
        for piece in Reader::new(flow, options, 1) {
            let mut steps = piece.steps();
            while steps.next().is_some() {
                assert!(flow.estimated_ticks(&steps.moment) >= steps.moment.now.ticks);
            }
        }
    }
    for (index, buffer) in flow.buffers.iter().enumerate() {
        let listed = flow.decoder.packets(flow, index, &mut |row| {
            assert!(row.offset + row.bytes.len() as u64 <= buffer.stream.len());
            ControlFlow::Continue(())
        });
        listed.unwrap();
    }
    walked
}

pub fn damage(bytes: &mut Vec<u8>, rng: &mut Rng) {
    let at = rng.usize(..bytes.len());
    let end = bytes.len().min(at + rng.usize(1..30));
    match rng.u8(..5) {
        0 => bytes[at] ^= 1 << rng.u8(..8),
        1 => rng.fill(&mut bytes[at..end]),
        2 => bytes[at..end].fill([0, 0xff][rng.usize(..2)]),
        3 => _ = bytes.drain(at..end),
        _ => _ = bytes.splice(at..at, bytes[at..end].to_vec()),
    }
}

/// Well-formed, with addresses in or near the code, and in no sensible order.
fn any_packet(packets: &mut Packets, random: &Random, rng: &mut Rng) {
    let address = random.path[rng.usize(..random.path.len())].address;
    let address = [
        Some(address),
        Some(address),
        Some(address + 1),
        Some(rng.u64(..)),
        None,
    ][rng.usize(..5)];
    let (number, byte, bit) = (rng.u64(..) >> rng.u8(..64), rng.u8(..), rng.bool());
    match rng.u8(..40) {
        0..8 => packets.tnt(
            &Vec::from_iter((0..rng.usize(1..7)).map(|_| rng.bool())),
            false,
        ),
        8 => packets.tnt(
            &Vec::from_iter((0..rng.usize(..48)).map(|_| rng.bool())),
            true,
        ),
        9..14 => packets.ip(IpKind::Tip, address),
        14..16 => packets.ip(IpKind::Enable, address),
        16 => packets.ip(IpKind::Disable, address),
        17..20 => packets.ip(IpKind::Fup, address),
        20 => packets.psb(),
        21 => packets.psbend(),
        22 => packets.ovf(),
        23 => packets.mode_exec([64, 64, 32, 16][usize::from(byte % 4)], bit),
        24 => packets.mode_tsx(bit, !bit && byte < 128),
        25 => packets.pip(number, bit),
        26 => packets.tsc(number),
        27 => packets.tma(number as u16, byte.into()),
        28 => packets.mtc(byte),
        29 => packets.cyc(number),
        30 => packets.cbr(byte),
        31 => packets.ptw(number, 8, bit),
        32 => packets.mwait(byte, byte),
        33 => packets.exstop(bit),
        34 => packets.bbp(byte % 32, 4),
        35 => packets.bep(bit),
        36 => packets.cfe(byte % 32, byte, bit),
        37 => packets.trace_stop(),
        38 => packets.pad(),
        _ => packets.pwrx(byte % 16, 0, byte),
    }
}

#[test]
fn random_packets_and_random_bytes() {
    for seed in seeds(60) {
        println!("seed {seed}");
        let (random, rng) = (Random::new(seed % 4, 300), &mut Rng::with_seed(seed));
        let mut case = Case::new("nop").with(|config| {
            (config.mtc_bit, config.nominal_ratio) = (rng.u8(..16), rng.u8(..));
            config.crystal_ratio = Some((rng.u32(1..), rng.u32(1..) >> rng.u8(..32) | 1));
            (config.has_cycles, config.lacks_return_compression) = (rng.bool(), rng.bool());
            config.errata = Errata::of(6, [0, 0x5c, 0x5e][rng.usize(..3)]);
        });
        case.program = random.program.clone();
        let mut packets = Packets::default();
        for _ in 0..10 {
            packets.psb();
            (0..150).for_each(|_| any_packet(&mut packets, &random, rng));
            packets
                .bytes
                .extend((0..rng.usize(..3) * 20).map(|_| rng.u8(..)));
        }
        let flow = case.open_bytes(&packets.bytes);
        assert!(!exercise(&flow)[0].gaps.is_empty());
        exercise(&finely_sliced(flow));
    }
}

#[test]
fn damage_to_a_trace_costs_nothing_after_the_next_sync_points() {
    for seed in seeds(40) {
        println!("seed {seed}");
        let (random, rng) = (Random::new(seed, 4000), &mut Rng::with_seed(!seed));
        let mut settings = any_settings(rng);
        settings.psb_bytes = 40;
        let (first, second) = random.path.split_at(3000);
        let mut sound = 0;
        let traced = Traced::of(random.program.clone(), &settings, |cpu, _| {
            cpu.run(first);
            (0..3).for_each(|_| damage(&mut cpu.packets.bytes, rng));
            // A damaged packet may take in the start of the next sync point.
            cpu.packets.bytes.extend([0; 16]);
            cpu.restart_packets();
            sound = cpu.truth.len();
            cpu.run(second);
        });
        let expected = &traced.recording.cpus[0].truth[sound..];
        let found = exercise(&traced.flow).remove(0).instructions;
        assert_same(
            &found[found.len().saturating_sub(expected.len())..],
            expected,
            "the end",
        );
        exercise(&finely_sliced(traced.flow));
    }
}

#[test]
fn damage_anywhere_in_a_perf_data() {
    let random = Random::new(2, 1500);
    let settings = sillage_synth::Settings {
        has_cyc: true,
        psb_bytes: 100,
        ..crate::support::with_kernel()
    };
    let traced = Traced::of(random.program.clone(), &settings, |cpu, _| {
        cpu.run(&random.path)
    });
    let mut opened = 0;
    for seed in seeds(200) {
        println!("seed {seed}");
        let rng = &mut Rng::with_seed(seed);
        let copied = [
            Copied::Chunks(128),
            Copied::Snapshots(vec![0..300, 150..400]),
        ];
        let mut bytes = traced.recording.perf_data(&Form {
            is_pipe: rng.bool(),
            copied: rng.choice(copied).unwrap(),
            ..Form::default()
        });
        for _ in 0..3 {
            let at = rng.usize(..bytes.len() / 8) * 8;
            let word = [0, 1, u64::MAX, 1 << 63, rng.u64(..), rng.u64(..100)][rng.usize(..6)];
            bytes[at..at + 8].copy_from_slice(&word.to_le_bytes());
        }
        match traced.folder.open_bytes(&bytes) {
            Ok(it) => opened += exercise(&it.flow).len().min(1),
            Err(notices) => assert!(!notices.is_empty()),
        }
    }
    assert!(opened > 0);
}
