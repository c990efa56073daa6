//! Files of the latency tracers, which hold the kernel's text in place of pages.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use sillage_model::leftovers::TempFolder;
use sillage_model::{Notice, Recording, Severity};
use sillage_tracefs::Options;

use super::contents::Contents;
use super::cursor::Blocks;
use super::lane::Lane;
use super::survey::WINDOW;

pub fn read(
    file: &File,
    text: &Lane,
    contents: &Contents,
    shown: &Path,
    options: &Options,
    recording: &mut Recording,
) {
    let mut blocks = Blocks {
        lane: text.clone(),
        abi: contents.header.abi,
        compression: contents.compression,
        page_size: 1,
        window: WINDOW,
        position: text.start,
        packed: Vec::new(),
    };
    let (mut block, mut first_loss) = (Vec::new(), None);
    let mut copy = || -> io::Result<_> {
        let folder = TempFolder::new_in(&std::env::temp_dir())?;
        let path = folder.path().join("text");
        let mut copy = File::create(&path)?;
        while blocks.position < text.end {
            let loss = blocks.read(file, &mut block);
            first_loss = first_loss.take().or(loss);
            copy.write_all(&block)?;
        }
        Ok((folder, path))
    };
    let error = |code, message| Notice::new(Severity::Error, code, shown, message);
    match copy() {
        Ok((_folder, path)) => crate::text::read(&path, shown, options, recording),
        Err(cause) => recording.notices.push(error(
            "temporary-file",
            format!("cannot write a temporary file for its text: {cause}"),
        )),
    }
    recording.notices.extend(
        first_loss.map(|loss| error("damaged-text", loss.kind.to_string()).at(loss.offset)),
    );
}
