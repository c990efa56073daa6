//! The small kernel trace, in each kind of archive.

use std::io::{self, Cursor, Seek, Write};

use tar::{Builder, EntryType, Header};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::{Seeds, fixture, read, singly};

const TRACE: [&str; 2] = ["kernel/metadata", "kernel/channel0_0"];

/// Members that are renamed, copied or passed over, each with its link's target.
const ODD_MEMBERS: [(EntryType, &str, &str); 6] = [
    (EntryType::Directory, "run/", ""),
    (EntryType::Regular, "run/../empty", ""),
    (EntryType::Link, "run/metadata", "kernel/metadata"),
    (EntryType::Symlink, "run/link", "metadata"),
    (EntryType::Regular, "run/metadata/below", ""),
    (EntryType::Fifo, "run/pipe", ""),
];

pub fn archive() -> Seeds {
    singly(archives().expect("archives in memory"))
}

fn archives() -> io::Result<Vec<Vec<u8>>> {
    let plain = tar_of_trace("run")?.into_inner()?;
    let mut streamed = Vec::new();
    finish_zip(
        ZipWriter::new_stream(&mut streamed),
        CompressionMethod::Deflated,
    )?;
    Ok(vec![
        gzip(&plain)?,
        xz(&plain)?,
        zstd::encode_all(plain.as_slice(), 3)?,
        gzip(&xz(&plain)?)?,
        gzip(&read(fixture("samples/rtems-fatal-dump.log")))?,
        gzip(&streamed)?,
        tar_of_trace(&"long".repeat(30))?.into_inner()?,
        odd_tar()?,
        odd_zip()?,
        streamed,
        plain,
    ])
}

fn tar_of_trace(folder: &str) -> io::Result<Builder<Vec<u8>>> {
    let mut builder = Builder::new(Vec::new());
    for name in TRACE {
        let (mut header, bytes) = (Header::new_gnu(), read(name));
        header.set_size(bytes.len() as u64);
        builder.append_data(&mut header, format!("{folder}/{name}"), bytes.as_slice())?;
    }
    Ok(builder)
}

fn odd_tar() -> io::Result<Vec<u8>> {
    let mut builder = tar_of_trace(".")?;
    builder.append_pax_extensions([("path", b"renamed/".as_slice())])?;
    for (kind, name, target) in ODD_MEMBERS {
        let mut header = Header::new_ustar();
        // `set_path` refuses `..`.
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_link_name_literal(target)?;
        header.set_entry_type(kind);
        header.set_size(0);
        header.set_cksum();
        builder.append(&header, io::empty())?;
    }
    builder.into_inner()
}

fn odd_zip() -> io::Result<Vec<u8>> {
    let (mut bytes, options) = (Vec::new(), SimpleFileOptions::default());
    let mut writer = ZipWriter::new(Cursor::new(&mut bytes));
    writer.add_directory("run", options)?;
    writer.add_symlink("run/link", "empty", options)?;
    writer.start_file("run\\..\\empty", options.large_file(true))?;
    finish_zip(writer, CompressionMethod::Stored)?;
    Ok(bytes)
}

/// Adds the trace as the last members.
fn finish_zip(
    mut writer: ZipWriter<impl Write + Seek>,
    method: CompressionMethod,
) -> io::Result<()> {
    let options = SimpleFileOptions::default().compression_method(method);
    for name in TRACE {
        writer.start_file(name, options)?;
        writer.write_all(&read(name))?;
    }
    writer.finish()?;
    Ok(())
}

fn gzip(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes)?;
    encoder.finish()
}

fn xz(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(0))?;
    encoder.write_all(bytes)?;
    encoder.finish()
}
