#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| sillage_fuzz::targets::PARSERS.run(input));
