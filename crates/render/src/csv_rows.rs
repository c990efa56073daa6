//! Events as CSV: the keys of the JSON objects are the columns, and the nested ones hold JSON.

use std::ops::Range;

use sillage_model::{Batch, ByteBuffer, Scope};
use sillage_system::System;

use crate::escape::for_spreadsheet;
use crate::{Format, JsonRows, JsonStyle, Scratch};

pub struct CsvRows<'a>(JsonRows<'a>, bool);

impl<'a> CsvRows<'a> {
    pub const HEADER: &'static str = "time_ns,name,cpu,tid,thread,fields,context,meanings\n";
    /// For [`Self::live`].
    pub const LIVE_HEADER: &'static str =
        "time_ns,name,cpu,tid,thread,fields,context,meanings,late\n";

    /// With a column that marks the events that came too late to be put in order.
    pub fn live(system: &'a System, style: JsonStyle) -> Self {
        Self(JsonRows::new(system, style), true)
    }

    pub fn new(system: &'a System, style: JsonStyle) -> Self {
        Self(JsonRows::new(system, style), false)
    }

    fn rows(
        &self,
        batch: &Batch,
        rows: Range<usize>,
        scratch: &mut Scratch,
    ) -> csv::Result<Vec<u8>> {
        let (json, Scratch { notes, spare, .. }) = (&self.0, scratch);
        let mut writer = csv::Writer::from_writer(Vec::new());
        let number = |value: Option<i64>| value.map(|value| value.to_string()).unwrap_or_default();
        for row in &batch.rows[rows] {
            let event = batch.event(row, json.system.classes());
            let thread = event.thread();
            let name = String::from_utf8_lossy(thread.map_or(&[], |thread| thread.name.as_bytes()));
            writer.write_field(number(json.time_of(&event)))?;
            writer.write_field(&*for_spreadsheet(&event.class.name))?;
            writer.write_field(number(event.segment.cpu.map(i64::from)))?;
            writer.write_field(number(thread.and_then(|thread| thread.tid)))?;
            writer.write_field(&*for_spreadsheet(&name))?;
            for scopes in [&[Scope::Payload], &Scope::ALL[..3]] {
                spare.clear();
                json.put_fields(batch, &event, scopes, notes, spare);
                writer.write_field(spare.as_slice())?;
            }
            spare.clear();
            json.put_meanings(&event, spare);
            writer.write_field(spare.as_slice())?;
            writer.write_record(self.1.then_some(if event.segment.is_late {
                "true"
            } else {
                "false"
            }))?;
        }
        writer
            .into_inner()
            .map_err(|error| error.into_error().into())
    }
}

impl Format for CsvRows<'_> {
    fn prepare(&self, _: &Batch, _: &mut Scratch) {}

    fn write(
        &self,
        batch: &Batch,
        rows: Range<usize>,
        scratch: &mut Scratch,
        out: &mut ByteBuffer,
    ) {
        out.put(
            &self
                .rows(batch, rows, scratch)
                .expect("rows of one length, written to memory"),
        );
    }
}
