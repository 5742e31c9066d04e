//! An image, whole and in part. The decoder catches panics, but the fuzzer ends at one before that.
#![no_main]

use gpufeed::internal::{Decoder, Header, Wanted};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let Ok(header) = Header::read(file, true) else { return };
    let size = header.size();
    if size[0] * size[1] > 1 << 20 {
        return;
    }
    let (mut first, mut second) = (Decoder::default(), Decoder::default());
    let reduction = [1.0, 8.0][file.len() % 2];
    let whole = first.decode(file, &header, &Wanted { area: size.map(|len| 0..len), reduction });
    let area = size.map(|len| len / 3..len / 2 + 1);
    match (whole, second.decode(file, &header, &Wanted { area, reduction })) {
        (Ok(whole), Ok(part)) => {
            let [top, left] = part.origin.map(|at| at / part.shrink);
            let rows = whole.bytes.chunks(whole.strides[1]).skip(top);
            for (row, own) in rows.zip(part.bytes.chunks(part.strides[1])) {
                assert!(row[3 * left..].starts_with(own));
            }
        }
        // A PNG whose checksums are right is not read beyond the part.
        (whole, part) => {
            assert!(part.is_err() && whole.is_err() || file[0] == 0x89 && whole.is_err())
        }
    }
});
