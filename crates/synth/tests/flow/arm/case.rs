//! As [`crate::case`], through a snapshot of one core.

use std::sync::Arc;

use sillage_flow::Flow;
use sillage_model::Notice;
use sillage_open::{OpenFlow, Options};
use sillage_synth::arm::{Packets, Settings};
use sillage_synth::{Isa, Program};

use crate::support::walk;

pub struct Case {
    pub inner: crate::case::Case,
    pub core: &'static str,
    /// The unit's type, and the lines after it.
    pub unit: String,
    pub format: &'static str,
}

pub fn unit(settings: &Settings) -> String {
    let [configr, idr0, idr1, idr2, idr8] = settings.registers();
    let kind = if settings.is_ete { "ETE" } else { "ETM4" };
    format!(
        "{kind}\n[regs]\nTRCTRACEIDR=0x10\nTRCCONFIGR={configr:#x}\nTRCIDR0={idr0:#x}\n\
         TRCIDR1={idr1:#x}\nTRCIDR2={idr2:#x}\nTRCIDR8={idr8}"
    )
}

impl Case {
    pub fn new(code: &str) -> Self {
        Self::with(code, |_| {})
    }

    pub fn with(code: &str, change: impl FnOnce(&mut Settings)) -> Self {
        let mut settings = Settings::default();
        change(&mut settings);
        Self {
            inner: crate::case::Case::of(Program::assemble_for(Isa::A64, code)),
            core: "Cortex-A53",
            unit: unit(&settings),
            format: "source_data",
        }
    }

    pub fn bytes(&self, packets: &str) -> Vec<u8> {
        Packets::from_script(packets, &self.inner.program).bytes
    }

    /// Each text goes through `save` on its way to its file.
    pub fn write(&self, trace: &[u8], save: impl Fn(&str) -> Vec<u8>) {
        let mut core = format!("[device]\nname=cpu\nclass=core\ntype={}\n", self.core);
        for (index, section) in self.inner.program.sections.iter().enumerate() {
            self.inner
                .folder
                .write(&format!("{index}.bin"), &section.bytes);
            core += &format!(
                "[dump{index}]\nfile={index}.bin\naddress={:#x}\n",
                section.address
            );
        }
        let index = "[device_list]\na=cpu.ini\nb=etm.ini\n[trace]\nmetadata=trace.ini\n";
        let routes = format!(
            "[trace_buffers]\nbuffers=one\n[one]\nname=etr\nfile=trace.bin\nformat={}\n\
             [source_buffers]\netm=etr\n[core_trace_sources]\ncpu=etm\n[timestamp]\nfrequency=1000000000\n",
            self.format
        );
        let unit = format!(
            "[device]\nname=etm\nclass=trace_source\ntype={}\n",
            self.unit
        );
        for (name, text) in [
            ("snapshot", index),
            ("cpu", &core),
            ("trace", &routes),
            ("etm", &unit),
        ] {
            self.inner.folder.write(&format!("{name}.ini"), &save(text));
        }
        self.inner.folder.write("trace.bin", trace);
    }

    pub fn open_written(&self, slice_bytes: Option<u64>) -> Result<OpenFlow, Vec<Notice>> {
        let options = Options {
            slice_bytes,
            ..Options::default()
        };
        sillage_open::flow(self.inner.folder.0.path().into(), &options)
    }

    pub fn open(&self, trace: &[u8], slice_bytes: Option<u64>) -> Arc<Flow> {
        self.write(trace, |text| text.into());
        self.open_written(slice_bytes).unwrap().flow
    }

    #[track_caller]
    pub fn gives(&self, packets: &str, expected: &str) -> &Self {
        let expected = Vec::from_iter(expected.split_whitespace()).join(" ");
        for slice_bytes in [None, Some(1)] {
            let flow = self.open(&self.bytes(packets), slice_bytes);
            assert_eq!(
                self.inner.describe(&flow),
                expected,
                "{slice_bytes:?}: {packets}"
            );
            walk(&flow, 1);
        }
        self
    }
}
