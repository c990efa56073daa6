#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| sillage_fuzz::targets::TRACE_DAT.run(input));
