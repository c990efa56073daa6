mod damage;
mod formats;
mod safety;

use std::collections::BTreeMap;
use std::fs;
use std::io::{Cursor, Write};

use tar::EntryType;
use zip::CompressionMethod;

use super::format::Method;
use super::*;

type Files = BTreeMap<String, Vec<u8>>;

const METHODS: [Method; 3] = [Method::Gzip, Method::Xz, Method::Zstd];

/// Bytes that compress to about half.
fn noise(length: usize) -> Vec<u8> {
    let mut state = length as u64;
    let next = |_| {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        b'a' + (state >> 60) as u8
    };
    (0..length).map(next).collect()
}

fn files(members: &[(&str, &[u8])]) -> Files {
    members
        .iter()
        .map(|(name, data)| (name.to_string(), data.to_vec()))
        .collect()
}

fn sample() -> Files {
    files(&[
        ("t/a", &noise(700)),
        ("t/b/empty", b""),
        ("t/c", &noise(3000)),
        ("t/d", &noise(512)),
    ])
}

fn tar(files: &Files) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, data) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(data.len() as u64);
        builder.append_data(&mut header, name, &data[..]).unwrap();
    }
    builder.into_inner().unwrap()
}

/// Members of any type and name, each with its link's target or its content.
fn raw_tar(members: &[(EntryType, &str, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for &(kind, name, text) in members {
        let is_link = kind.is_hard_link() || kind.is_symlink();
        let (target, data) = if is_link { (text, "") } else { ("", text) };
        let mut header = tar::Header::new_ustar();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_link_name_literal(target).unwrap();
        header.set_entry_type(kind);
        header.set_mode(0o4111);
        header.set_size(data.len() as u64);
        header.set_cksum();
        builder.append(&header, data.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}

/// When `streamed`, each member's sizes follow its data.
fn zip(files: &Files, method: CompressionMethod, streamed: bool) -> Vec<u8> {
    fn fill(
        mut writer: zip::ZipWriter<impl Write + Seek>,
        files: &Files,
        method: CompressionMethod,
    ) {
        let options = zip::write::SimpleFileOptions::default().compression_method(method);
        for (name, data) in files {
            writer.start_file(name, options).unwrap();
            writer.write_all(data).unwrap();
        }
        writer.finish().unwrap();
    }
    let mut bytes = Vec::new();
    if streamed {
        fill(zip::ZipWriter::new_stream(&mut bytes), files, method);
    } else {
        fill(zip::ZipWriter::new(Cursor::new(&mut bytes)), files, method);
    }
    bytes
}

fn compress(method: Method, data: &[u8]) -> Vec<u8> {
    match method {
        Method::Gzip => {
            let mut encoder =
                flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
            encoder.write_all(data).unwrap();
            encoder.finish().unwrap()
        }
        Method::Xz => {
            let options = lzma_rust2::XzOptions::with_preset(2);
            let mut encoder = lzma_rust2::XzWriter::new(Vec::new(), options).unwrap();
            encoder.write_all(data).unwrap();
            encoder.finish().unwrap()
        }
        Method::Zstd => {
            let mut encoder = zstd::Encoder::new(Vec::new(), 3).unwrap();
            encoder.include_checksum(true).unwrap();
            encoder.write_all(data).unwrap();
            encoder.finish().unwrap()
        }
    }
}

fn unpack(bytes: &[u8]) -> Spool {
    unpack_stream(bytes, "in", Limits::default()).unwrap()
}

/// Also checks that there is nothing but regular files and folders.
fn contents(spool: &Spool) -> Files {
    let mut files = Files::new();
    let mut pending = vec![spool.path().to_owned()];
    while let Some(path) = pending.pop() {
        let kind = path.symlink_metadata().unwrap().file_type();
        if kind.is_dir() {
            pending.extend(
                fs::read_dir(path)
                    .unwrap()
                    .map(|entry| entry.unwrap().path()),
            );
        } else {
            assert!(kind.is_file());
            let name = path.strip_prefix(spool.path()).unwrap().to_string_lossy();
            files.insert(name.replace('\\', "/"), fs::read(&path).unwrap());
        }
    }
    files
}

fn clean(bytes: &[u8]) -> Files {
    let spool = unpack(bytes);
    assert_eq!((spool.damage(), spool.notes()), (&[][..], &[][..]));
    contents(&spool)
}

fn damage(spool: &Spool) -> Vec<String> {
    spool.damage().iter().map(Damage::to_string).collect()
}
