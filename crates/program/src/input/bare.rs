//! The flags for a bare stream of Intel PT.

use std::path::PathBuf;

use clap::Args;
use sillage_open::Bare;

use super::existing;

#[derive(Args)]
#[command(next_help_heading = "What a bare stream does not say")]
pub struct BareArgs {
    /// A position-independent file, and where its first segment was. May be repeated.
    #[arg(long, value_name = "FILE@ADDRESS", value_parser = parse_load)]
    pub load: Vec<(PathBuf, u64)>,
    /// The MTCFreq that was set, which is perf's mtc_period.
    #[arg(long, value_name = "N", requires = "tsc_ctc_ratio", value_parser = clap::value_parser!(u8).range(..16))]
    mtc_freq: Option<u8>,
    /// From CPUID leaf 15H.
    #[arg(long, value_name = "EBX/EAX", requires = "mtc_freq", value_parser = parse_ratio)]
    tsc_ctc_ratio: Option<(u32, u32)>,
    /// The highest ratio without turbo, as in 24 for 2.4 GHz.
    #[arg(long, value_name = "RATIO", value_parser = clap::value_parser!(u8).range(1..))]
    nom_freq: Option<u8>,
    /// The TSC's frequency. [default: 100 MHz times --nom-freq]
    #[arg(long, value_name = "HZ", value_parser = clap::value_parser!(u64).range(1_000_000..))]
    tsc_freq: Option<u64>,
    /// For its errata, as in 6/85.
    #[arg(long, value_name = "FAMILY/MODEL", value_parser = parse_model)]
    cpu_model: Option<(u32, u32)>,
}

impl BareArgs {
    pub fn named_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.load.iter().map(|(path, _)| path)
    }

    /// `hertz` is that of `--timestamp-freq`.
    pub fn settings(&self, hertz: Option<u64>) -> Bare {
        Bare {
            loads: self.load.clone(),
            mtc_frequency: self.mtc_freq,
            crystal_ratio: self.tsc_ctc_ratio,
            nominal_ratio: self.nom_freq,
            hertz: self.tsc_freq.or(hertz),
            cpu: self.cpu_model,
        }
    }
}

fn parse_number(text: &str) -> Option<u64> {
    match text.trim().to_ascii_lowercase().strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.trim().parse().ok(),
    }
}

fn parse_load(text: &str) -> Result<(PathBuf, u64), String> {
    let parts = text
        .rsplit_once('@')
        .and_then(|(path, address)| Some((path, parse_number(address)?)));
    let (path, address) = parts.ok_or("expected FILE@ADDRESS, as in libc.so.6@0x7f0000000000")?;
    Ok((existing(path).map_err(|cause| cause.to_string())?, address))
}

fn parse_numbers(text: &str) -> Option<Vec<u32>> {
    text.split(['/', ':'])
        .map(|part| parse_number(part)?.try_into().ok())
        .collect()
}

fn parse_ratio(text: &str) -> Result<(u32, u32), &'static str> {
    match parse_numbers(text).as_deref() {
        Some(&[tsc @ (1..), crystal @ (1..)]) => Ok((tsc, crystal)),
        _ => Err("expected two numbers, as in 200/2"),
    }
}

/// A stepping may follow, as libipt's tools take it.
fn parse_model(text: &str) -> Result<(u32, u32), &'static str> {
    match parse_numbers(text).as_deref() {
        Some(&[family, model] | &[family, model, _]) => Ok((family, model)),
        _ => Err("expected a family and a model, as in 6/85"),
    }
}
