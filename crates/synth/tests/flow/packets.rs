//! Each packet's bytes, written out from its layout in the manual. They bind the encoder too.

use std::ops::ControlFlow;

use sillage_synth::Packets;

use crate::case::Case;

/// A statement for the encoder, its bytes, and the packet's name and fields.
const LAYOUTS: &str = "
    psb                          | 02820282028202820282028202820282 | psb
    psbend                       | 0223                   | psbend
    pad                          | 00                     | pad
    tnt N                        | 04                     | tnt count=1 bits=0
    tnt TTNTNN                   | e8                     | tnt count=6 bits=34
    tnt64 TNNNNNNNT              | 02a3010300000000       | tnt count=9 bits=101
    tip                          | 0d                     | tip ip_bytes=0
    tip 0x1122334455667788 6     | cd8877665544332211     | tip ip_bytes=6 payload=1122334455667788 ip=1122334455667788
    tip 0xaabb 1                 | 2dbbaa                 | tip ip_bytes=1 payload=aabb ip=112233445566aabb
    pge 0xaabbccdd 2             | 51ddccbbaa             | tip.pge ip_bytes=2 payload=aabbccdd ip=11223344aabbccdd
    pgd 0x80aabbccddee 4         | 81eeddccbbaa80         | tip.pgd ip_bytes=4 payload=80aabbccddee ip=112280aabbccddee
    fup 0x80aabbccddee 3         | 7deeddccbbaa80         | fup ip_bytes=3 payload=80aabbccddee ip=ffff80aabbccddee
    mode 16                      | 9900                   | mode.exec bits=10 if=0
    mode 32                      | 9902                   | mode.exec bits=20 if=0
    mode 64 if                   | 9905                   | mode.exec bits=40 if=1
    tsx begin                    | 9921                   | mode.tsx in_tx=1 abort=0
    tsx abort                    | 9922                   | mode.tsx in_tx=0 abort=1
    pip 0xfedcba9876540 guest    | 0243557698badcfe       | pip cr3=fedcba9876540 nr=1
    vmcs 0xfedcba9876000         | 02c87698badcfe         | vmcs address=fedcba9876000
    stop                         | 0283                   | tracestop
    ovf                          | 02f3                   | ovf
    cbr 30                       | 02031e00               | cbr ratio=1e
    tsc 0x77665544332211         | 1911223344556677       | tsc tsc=77665544332211
    tma 0x1234 0x1ab             | 0273341200ab01         | tma ctc=1234 fast_counter=1ab
    mtc 0xfe                     | 59fe                   | mtc ctc=fe
    cyc 31                       | fb                     | cyc cycles=1f
    cyc 0x21                     | 0f02                   | cyc cycles=21
    cyc 0x1fff                   | ffff02                 | cyc cycles=1fff
    mnt 0x1122334455667788       | 02c3888877665544332211 | mnt payload=1122334455667788
    ptw 0x11223344 4             | 021244332211           | ptw payload=11223344 bytes=4 has_ip=0
    ptw 0x1122334455667788 8 ip  | 02b28877665544332211   | ptw payload=1122334455667788 bytes=8 has_ip=1
    mwait 0x21 1                 | 02c22100000001000000   | mwait hints=21 extensions=1
    pwre 5 2                     | 02220052               | pwre payload=5200
    exstop                       | 0262                   | exstop has_ip=0
    exstop ip                    | 02e2                   | exstop has_ip=1
    pwrx 1 5 4                   | 02a21504000000         | pwrx payload=415
    bbp 1 8                      | 026301                 | bbp type=1 item_bytes=8
    bip 3 0x1122334455667788 8   | 1c8877665544332211     | bip id=3 value=1122334455667788
    bbp 4 4                      | 026384                 | bbp type=4 item_bytes=4
    bip 0 0x11223344 4           | 0444332211             | bip id=0 value=11223344
    bep ip                       | 02b3                   | bep has_ip=1
    tnt N                        | 04                     | tnt count=1 bits=0
    evd 1 0x1122334455667788     | 0253018877665544332211 | evd type=1 value=1122334455667788
    cfe 1 14 ip                  | 0213810e               | cfe type=1 vector=e has_ip=1";

fn column(number: usize) -> Vec<&'static str> {
    let cell = |line: &'static str| line.split('|').nth(number).map(str::trim);
    LAYOUTS.lines().skip(1).filter_map(cell).collect()
}

fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|it| [it >> 4, it & 15])
        .map(|it| format!("{it:x}"))
        .collect()
}

#[test]
fn the_encoder_writes_each_layout() {
    let program = Case::new("nop").program;
    let write = |statement| hex(&Packets::from_script(statement, &program).bytes);
    assert_eq!(Vec::from_iter(column(0).into_iter().map(write)), column(1));
}

#[test]
fn the_listing_reads_each_layout() {
    let (case, mut rows) = (Case::new("nop"), Vec::new());
    let flow = case.open(&column(0).join(";"));
    let listed = flow.decoder.packets(&flow, 0, &mut |row| {
        let fields = row
            .fields
            .iter()
            .map(|(name, value)| format!(" {name}={value:x}"));
        rows.push((
            hex(row.bytes),
            format!("{}{}", row.name, String::from_iter(fields)),
        ));
        ControlFlow::Continue(())
    });
    listed.unwrap();
    let expected = column(1).into_iter().zip(column(2));
    let expected = Vec::from_iter(expected.map(|(bytes, row)| (bytes.into(), row.into())));
    crate::support::assert_same(&rows, &expected, "packets");
}
