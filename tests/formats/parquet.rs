//! Parquet under the loader, in the forms that pyarrow does not write, and damaged. Python's tests
//! compare each type with pyarrow's values.

use std::slice::from_ref;

use ::parquet::basic::{Compression, Encoding};
use ::parquet::data_type::{ByteArrayType, Int32Type, Int96Type};
use ::parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use ::parquet::file::properties::{EnabledStatistics, WriterVersion};
use gpufeed::{DType, Dataset, Error, Io, Shuffle};

use crate::support::parquet::*;
use crate::support::*;

fn metadata(file: &[u8]) -> ParquetMetaData {
    ParquetMetaDataReader::new().parse_and_finish(&bytes::Bytes::from(file.to_vec())).unwrap()
}

#[test]
fn every_shuffle_gives_each_row_once_over_all_ranks() {
    let (folder, rows) = (folder(), 24_000);
    let data = Dataset::open(numbered_shards(&folder, rows)).unwrap();
    for (shuffle, io, ranks) in [
        (Shuffle::None, Io::Map, 1),
        (Shuffle::Full, Io::Read, 2),
        (Shuffle::Block, Io::Map, 3),
        (Shuffle::Chunk, Io::Direct, 1),
        (Shuffle::Chunk, Io::Read, 3),
    ] {
        let of_rank = |rank| {
            let builder = on_cpu(&data, 500).shuffle(shuffle).io(io).rank(rank).world_size(ranks);
            epoch(&mut builder.build().unwrap())
        };
        let all = Vec::from_iter((0..ranks).flat_map(of_rank));
        assert_eq!(all.is_sorted(), shuffle == Shuffle::None);
        assert_eq!(sorted(all), Vec::from_iter(0..rows), "{shuffle:?}");
    }
}

#[test]
fn rows_deep_in_a_group_are_right_in_every_codec_and_version_of_page() {
    let (folder, rows) = (folder(), 40_000);
    let delta = || small_pages().set_dictionary_enabled(false);
    for properties in [
        small_pages().set_compression(Compression::UNCOMPRESSED),
        small_pages().set_compression(Compression::ZSTD(Default::default())),
        small_pages().set_compression(Compression::LZ4_RAW),
        small_pages().set_writer_version(WriterVersion::PARQUET_2_0),
        delta().set_encoding(Encoding::DELTA_BINARY_PACKED),
    ] {
        let path = save(&folder, "a.parquet", numbered_parquet(from_ref(&(0..rows)), properties));
        let end = Dataset::open(path).unwrap().slice(rows - 5000..).unwrap();
        assert_eq!(
            epoch(&mut on_cpu(&end, 999).build().unwrap()),
            Vec::from_iter(rows - 5000..rows)
        );
        assert_eq!(end.column::<u32>("x").unwrap(), x_values(rows - 5000..rows, 3));
    }
}

#[test]
fn only_the_chosen_columns_and_rows_are_decoded_and_damage_names_its_place() {
    let (folder, mut file) = (folder(), numbered_parquet(&[0..900, 900..1800], small_pages()));
    let (start, len) = metadata(&file).row_group(1).column(0).byte_range();
    file[start as usize..][..len as usize].fill(0xff);
    let data = Dataset::open(save(&folder, "a.parquet", file)).unwrap();
    assert_eq!(data.select(["y"]).unwrap().column::<u64>("y").unwrap(), Vec::from_iter(0..1800));
    assert_eq!(epoch(&mut on_cpu(&data.slice(..900).unwrap(), 900).build().unwrap()).len(), 900);
    let place = ["a.parquet: is damaged", "row group 1 of column \"x\"", "copy the file again"];
    assert_refused(data.column::<u32>("x"), &place);
    assert_refused(on_cpu(&data, 1800).build().unwrap().next_batch().map(drop), &place);
}

#[test]
fn a_changed_byte_anywhere_gives_rows_or_an_error_that_names_the_file() {
    let (folder, mut random) = (folder(), fastrand::Rng::with_seed(1));
    let plain = small_pages().set_compression(Compression::UNCOMPRESSED);
    let (whole, mut refused) = (numbered_parquet(&[0..5, 5..9], plain), 0);
    for at in 4..whole.len() {
        let mut file = whole.clone();
        file[at] ^= random.u8(1..);
        let read = Dataset::open(save(&folder, "a.parquet", file)).and_then(|data| {
            let start = data.slice(..data.len().min(20))?;
            start.fields().try_for_each(|field| start.column_bytes(&field.name).map(drop))
        });
        assert!(matches!(read, Ok(()) | Err(Error::File { .. })), "byte {at}: {read:?}");
        refused += usize::from(read.is_err());
    }
    assert!(refused > whole.len() / 4, "only {refused} were refused");
}

#[test]
fn a_file_without_a_sound_footer_is_refused() {
    let (folder, whole) = (folder(), numbered_parquet(from_ref(&(0..2000)), small_pages()));
    let (end, footer) = (whole.len() - 8, metadata(&whole).row_group(0).compressed_size() as usize);
    for (file, cause) in [
        (whole[..end].to_vec(), "does not end with a Parquet footer"),
        ([&whole[..end], b"\xff\xff\xff\x7fPAR1"].concat(), "longer than the file"),
        ([&whole[..100], &whole[footer..]].concat(), "gives row group 0 a place"),
        (numbered_parquet(&[], small_pages()), "0 rows"),
    ] {
        assert_refused(Dataset::open(save(&folder, "a.parquet", file)), &["a.parquet", cause]);
    }
}

#[test]
fn a_schema_may_be_nested_up_to_the_limit() {
    let folder = folder();
    let open = |depth: usize| {
        let [opening, closing] = ["required group g {", "}"].map(|it| it.repeat(depth));
        let deep = |name| format!("{opening} required int32 {name} (INTEGER(8, true)); {closing}");
        let file = parquet_file(&(deep("a") + &deep("b")), small_pages(), 1, |_, group| {
            [7, 8].into_iter().for_each(|value| put::<Int32Type>(group, &[value], &[], &[]));
        });
        Dataset::open(save(&folder, "a.parquet", file))
    };
    assert_eq!(open(99).unwrap().column::<i8>(&("g.".repeat(99) + "b")).unwrap(), [8]);
    assert_refused(open(100), &["a.parquet", "over 100 levels"]);
}

#[test]
fn a_file_that_is_cut_after_opening_is_not_called_a_bad_page() {
    let folder = folder();
    let path = save(&folder, "a.parquet", numbered_parquet(from_ref(&(0..2000)), small_pages()));
    let data = Dataset::open(&path).unwrap();
    std::fs::File::options().write(true).open(path).unwrap().set_len(100).unwrap();
    let message = data.column::<u64>("y").unwrap_err().to_string();
    assert!(message.contains("a.parquet") && !message.contains("page"), "{message}");
}

#[test]
fn nulls_that_no_statistics_tell_of_are_an_error_or_filled() {
    let (folder, silent) =
        (folder(), small_pages().set_statistics_enabled(EnabledStatistics::None));
    let write = |_, group: &mut Group| put::<Int32Type>(group, &[7, 8], &[1, 0, 1], &[]);
    let path = save(&folder, "a.parquet", parquet_file("optional int32 v;", silent, 1, write));
    let read = Dataset::open(&path).unwrap().column::<i32>("v");
    assert_refused(read, &["a.parquet", "row group 0", "\"v\" has nulls", "`fill`"]);
    let filled = Dataset::options().default_fill(-1.0).open(&path).unwrap();
    assert_eq!(filled.column::<i32>("v").unwrap(), [7, -1, 8]);
}

#[test]
fn lists_of_two_levels_and_bare_repeated_fields_are_lists() {
    let fields = "optional group old (LIST) { repeated int32 array; } repeated int32 bare;";
    let file = parquet_file(fields, small_pages(), 1, |_, group| {
        put::<Int32Type>(group, &[1, 2, 3], &[2, 2, 0, 1, 2], &[0, 1, 0, 0, 0]);
        put::<Int32Type>(group, &[4, 5, 6], &[0, 1, 1, 1, 0, 0], &[0, 0, 1, 1, 0, 0]);
    });
    let folder = folder();
    let data = Dataset::options().ragged(["old", "bare"]).open(save(&folder, "a", file)).unwrap();
    assert_eq!(data.lists::<i32>("old").unwrap(), (vec![1, 2, 3], vec![0, 2, 2, 2, 3]));
    assert_eq!(data.lists::<i32>("bare").unwrap(), (vec![4, 5, 6], vec![0, 0, 3, 3, 3]));
}

#[test]
fn lists_that_only_add_up_to_one_length_are_never_delivered_as_that() {
    let write =
        |_, group: &mut Group| put::<Int32Type>(group, &[1, 2, 3, 4], &[1; 4], &[0, 0, 1, 1]);
    let folder = folder();
    let open = |groups| {
        let file = parquet_file("repeated int32 v;", small_pages(), groups, write);
        Dataset::open(save(&folder, "a.parquet", file))
    };
    assert_refused(open(1), &["varying length", "`pad`", "`ragged`"]);
    let read = open(5).unwrap().column::<i32>("v");
    assert_refused(read, &["row group 0", "1 values where rows have 2", "`pad`", "`ragged`"]);
}

#[test]
fn an_int96_time_is_nanoseconds_and_never_wraps() {
    let file = parquet_file("required int96 t;", small_pages(), 2, |number, group| {
        let day = [2_440_589, 5_373_484][number];
        put::<Int96Type>(group, &[vec![5, 0, day].into()], &[], &[]);
    });
    let folder = folder();
    let data = Dataset::open(save(&folder, "a.parquet", file)).unwrap();
    assert_eq!(data.slice(..1).unwrap().column::<i64>("t").unwrap(), [86_400_000_000_005]);
    assert_refused(data.column::<i64>("t"), &["row group 1", "1677 to 2262"]);
}

#[test]
fn decimals_in_strings_of_any_length_keep_their_sign() {
    let file = parquet_file("required binary d (DECIMAL(20, 2));", small_pages(), 1, |_, group| {
        let values = [vec![0xff], vec![0, 0xff], vec![0x80, 0], vec![1, 0, 0, 0, 0, 0, 0, 0, 0]];
        put::<ByteArrayType>(group, &values.map(Into::into), &[], &[]);
    });
    let folder = folder();
    let data = Dataset::open(save(&folder, "a.parquet", file)).unwrap();
    assert_eq!(data.fields().next().unwrap().dtype, DType::F64);
    assert_eq!(data.column::<f64>("d").unwrap(), [-0.01, 2.55, -327.68, 2_f64.powi(64) / 100.0]);
}
