//! A Megatron index, beside the tokens that the fixtures' indexes describe.
#![no_main]

use gpufeed_fuzz::{options, save, stream};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = save("tokens.idx", bytes);
    for tokens in [
        &include_bytes!("../../tests/fixtures/formats/files/megatron.bin")[..],
        include_bytes!("../../tests/fixtures/formats/ragged/sentences.bin"),
    ] {
        save("tokens.bin", tokens);
        let ragged = options().ragged(["tokens"]);
        for options in [options(), options().default_pad(3), options().seq_len(2), ragged] {
            stream(&options, &path);
        }
    }
});
