//! A `tf.train.Example` under a right checksum, which a fuzzer could not find for itself.
#![no_main]

use gpufeed_fuzz::writer::{example, floats, integers, strings, tfrecord};
use gpufeed_fuzz::{options, save, stream};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let record = tfrecord([bytes.to_vec()]);
    stream(&options().default_pad(3).learn_vocabularies(4), &save("alone", &record));

    // The schema comes from the first record, so the decoder meets what it does not expect.
    let good =
        example(&[("f", floats(&[1.0])), ("i", integers(&[-1, 300])), ("s", strings(&["a"]))]);
    let path = save("late", &[tfrecord([good]).repeat(1001), record].concat());
    stream(&options().pad("i", 3).vocabulary("s", ["a", "b"]), &path);
    stream(&options().ragged(["f", "i", "s"]).vocabulary("s", ["a", "b"]), &path);
});
