//! The variants of errors, with fields and as the first release gave them.

use gpufeed::{Dataset, Device, Error, LoaderBuilder, Per, Result};

use crate::support::lists::documents;
use crate::support::*;

/// Makes a loader fail with and without fields. It checks that the second is the released variant
/// with the same message, and returns the first.
#[track_caller]
fn with_fields<T>(builder: &LoaderBuilder, call: impl Fn(LoaderBuilder) -> Result<T>) -> Error {
    let [released, asked] = [builder.clone(), builder.clone().error_fields(true)]
        .map(|builder| call(builder).err().expect("the call fails"));
    assert_eq!(released.to_string(), asked.to_string());
    match (&released, &asked) {
        (Error::Memory(text), Error::MemoryLimit { problem, .. })
        | (Error::Checkpoint(text), Error::CheckpointMismatch { problem, .. }) => {
            assert_eq!(text, problem);
        }
        both => panic!("{both:?}"),
    }
    asked
}

#[track_caller]
fn limit_of(error: Error) -> (Option<&'static str>, u64, u64) {
    let Error::MemoryLimit { setting, needed_bytes, allowed_bytes, .. } = error else {
        panic!("{error:?}")
    };
    assert!(needed_bytes > allowed_bytes);
    (setting, needed_bytes, allowed_bytes)
}

#[test]
fn a_plan_that_does_not_fit_names_the_least_limit_that_would_do() {
    let plain = on_cpu(&numbered(1000, 64), 100);
    for builder in [plain.clone(), plain.resident(true)] {
        let tight = builder.clone().memory_limit(1000);
        let limit @ (setting, needed, allowed) = limit_of(with_fields(&tight, |it| it.plan()));
        assert_eq!((setting, allowed), (Some("memory_limit"), 1000));
        assert_eq!(limit_of(with_fields(&tight, |it| it.fetches())), limit);
        assert_eq!(limit_of(with_fields(&tight, LoaderBuilder::build)), limit);
        assert!(builder.clone().memory_limit(needed - 1).plan().is_err());
        assert_eq!(epoch(&mut builder.memory_limit(needed).build().unwrap()).len(), 1000);
    }
}

#[test]
fn either_half_of_a_loader_with_a_map_names_its_limit() {
    let widen = |batch: &mut gpufeed::HostBatch| {
        Ok(batch.insert("wide", &[batch.rows(), 1 << 16], vec![0_u8; batch.rows() << 16])?)
    };
    for limit in [1000, 1 << 20] {
        let builder = on_cpu(&numbered(1000, 4), 100).map(widen).memory_limit(limit);
        let (setting, _, allowed) = limit_of(with_fields(&builder, LoaderBuilder::build));
        assert_eq!((setting, allowed), (Some("memory_limit"), limit));
    }
}

#[test]
fn a_plan_for_a_gpu_names_the_devices_limit() {
    let plain = on_cpu(&numbered(1000, 64), 100).device(Device::Cuda(0));
    for builder in [plain.clone(), plain.resident(true)] {
        let tight = builder.clone().device_memory_limit(1000);
        let (setting, needed, allowed) = limit_of(with_fields(&tight, |it| it.plan()));
        assert_eq!((setting, allowed), (Some("device_memory_limit"), 1000));
        assert!(builder.clone().device_memory_limit(needed - 1).plan().is_err());
        assert!(builder.device_memory_limit(needed).plan().is_ok());
    }
}

#[test]
fn held_batches_name_their_limit_in_each_way_of_taking_one() {
    let builder = on_cpu(&numbered(1000, 1024), 100).memory_limit(2 << 20);
    let calls: [fn(&mut gpufeed::Loader) -> Result<()>; 5] = [
        |loader| loader.next_batch().map(drop),
        |loader| loader.next_pending().map(drop),
        |loader| loader.peek().map(drop),
        |loader| loader.peek_pending().map(drop),
        |loader| loader.iter().next().unwrap().map(drop),
    ];
    for call in calls {
        let (setting, _, allowed) = limit_of(with_fields(&builder, |builder| {
            let mut loader = builder.build().unwrap();
            let _held = Vec::from_iter(loader.iter().map_while(Result::ok));
            call(&mut loader)
        }));
        assert!(setting == Some("memory_limit") && allowed <= 2 << 20);
    }
}

#[test]
fn a_checkpoint_of_other_data_says_what_differs() {
    let (data, on) = (numbered(100, 4), |data: &Dataset| on_cpu(data, 10));
    let (only_x, half) = (data.select(["x"]).unwrap(), data.slice(..50).unwrap());
    let by_length = |lengths: &[u32]| on(&documents("text", lengths)).bucket_by("text");
    let difference = |saved: LoaderBuilder, now: LoaderBuilder| {
        let checkpoint = saved.build().unwrap().checkpoint();
        match with_fields(&now, |it| it.build().unwrap().restore(&checkpoint)) {
            Error::CheckpointMismatch { what, saved, found, .. } => (what, saved, found),
            other => panic!("{other:?}"),
        }
    };
    for (saved, now, expected) in [
        (on(&data), on(&half), ("rows", Some("100"), Some("50"))),
        (on(&data), on(&numbered(100, 5)), ("column", Some("x: uint32[4]"), Some("x: uint32[5]"))),
        (on(&data), on(&only_x), ("column", Some("y: uint64"), None)),
        (on(&only_x), on(&data), ("column", None, Some("y: uint64"))),
        (on(&data), on(&data).bucket_by("y"), ("bucket_by", None, Some("y"))),
    ] {
        let (what, saved, found) = difference(saved, now);
        assert_eq!((what, saved.as_deref(), found.as_deref()), expected);
    }
    for (saved, now, expected) in [
        (on(&half), on(&data.slice(50..).unwrap()), "subset"),
        (on(&half), on(&data.take(0..50).unwrap()), "subset"),
        (on(&data), on(&data.balance("y", None).unwrap()), "draw"),
        (by_length(&[1, 2]), by_length(&[2, 1]), "bucket_lengths"),
    ] {
        let (what, saved, found) = difference(saved, now);
        assert!(what == expected && saved != found, "{what}: {saved:?} and {found:?}");
    }
}

#[test]
fn a_column_or_a_view_that_does_not_suit_a_call_is_named() {
    let (data, text) = (numbered(100, 4), documents("text", &[3, 4]));
    for (error, column) in [
        (data.lengths("y").unwrap_err(), "y"),
        (text.column::<i32>("text").unwrap_err(), "text"),
        (text.stats("text", Per::Column).unwrap_err(), "text"),
        (documents("text", &[0, 0]).pack("text", 8).unwrap_err(), "text"),
        (Dataset::concat([&data, &numbered(100, 5)]).unwrap_err(), "x"),
        (Dataset::concat([&data, &data.select(["x"]).unwrap()]).unwrap_err(), "y"),
    ] {
        assert!(matches!(&error, Error::Column { name, .. } if name == column), "{error:?}");
    }
    for (error, kind) in [
        (Dataset::concat([]).unwrap_err(), "concat"),
        (text.pack("text", 8).unwrap().source_rows().unwrap_err(), "pack"),
        (Dataset::mix([&data, &data], None, None).unwrap().slice(..9).unwrap_err(), "mix"),
        (data.apart_from(&data).unwrap_err(), "apart_from"),
    ] {
        assert!(matches!(error, Error::View { view, .. } if view == kind), "{error:?}");
    }
}

#[test]
fn the_first_releases_failures_of_columns_are_still_data() {
    let data = numbered(100, 4);
    let batch = on_cpu(&data, 10).error_fields(true).build().unwrap().peek().unwrap().unwrap();
    for error in [
        data.select(["z"]).unwrap_err(),
        data.clone().join(data.clone()).unwrap_err(),
        data.clone().join(data.slice(1..).unwrap()).unwrap_err(),
        Dataset::from_vec("x", &[2], vec![0_u8; 3]).unwrap_err(),
        batch.column("z").unwrap_err(),
        batch["x"].as_slice::<f32>().unwrap_err(),
    ] {
        assert!(matches!(error, Error::Data(_)), "{error:?}");
    }
}
