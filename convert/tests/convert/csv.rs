//! Tables in text.

use gpufeed::DType;
use gpufeed_convert::Converter;

use crate::{Bench, assert_left_out, assert_refused, column};

#[test]
fn files_from_pandas_and_numpy_give_the_values_that_were_written() {
    let bench = Bench::new();
    let x = [0.0, 0.25, 0.5, 0.75, 1.0, 1.25];
    for name in ["pandas.csv", "pandas.csv.gz", "pandas-german.csv", "pandas-utf16.tsv"] {
        assert_eq!(bench.fixture(name).run().unwrap().columns.len(), 4, "{name}");
        bench.assert_plain();
        assert_eq!(bench.values::<f64>("x"), x);
        assert_eq!(bench.values::<u8>("even"), [1, 0, 1, 0, 1, 0]);
    }
    bench.fixture("savetxt.txt").run().unwrap();
    assert_eq!(bench.values::<f64>("x"), x);
}

#[test]
fn a_spreadsheets_habits_give_the_clean_files_result() {
    let bench = Bench::new();
    for text in [
        "n,x,kind\n1,1200.5,a\n2,-3,b\n",
        "\u{feff}n,x,kind\r\n1,1200.5,a\r\n2,-3,b",
        "n,x,kind\r1,1200.5,a\r2,-3,b\r",
        "n;x;kind\n1;1.200,5;a\n2;-3;b\n",
        "sep=;\nn;x;kind\n1;1\u{a0}200,5;a\n2;\u{2212}3;b\n",
        "n,x,kind\n1,\"1,200.5\",a\n2,-3,b\n",
        "Sales\n\nn,x,kind\n\n1,1200.5,a\n,,\n2,-3,b\n  \n",
        "Sales,,\nYear,2024,\n,,\nn,x,kind\n1,1200.5,a\n2,-3,b\n",
        "# made by hand\nn | x | kind\n1 | 1200.5 | a\n2 | -3 | b\n",
        "n,x,kind,,\n1,1200.5,a,,\n2,-3,b,,\n",
        "n,x,kind\n1,1200.5,a,\n2,-3,b,\n",
        ",n,x,kind\n0,1,1200.5,a\n1,2,-3,b\n",
    ] {
        let summary = bench.csv(text).run().unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!(summary.columns.len(), 3, "{text:?}");
        assert_eq!(bench.values::<i64>("n"), [1, 2], "{text:?}");
        assert_eq!(bench.values::<f64>("x"), [1200.5, -3.0], "{text:?}");
        assert_eq!(bench.words("kind"), ["a", "b"], "{text:?}");
    }
}

#[test]
fn doubts_and_faults_are_refused_with_their_line() {
    let bench = Bench::new();
    let cases: [(&[u8], &[&str]); 22] = [
        (b"a;b\n1;1.250\n", &["\"1.250\" on line 2", "--decimal"]),
        (b"a;b\n1.5;1,5\n", &["decimal comma", "decimal point"]),
        (b"x\n1,5\n2,5\n", &["line 1", "--delimiter"]),
        (b"0,1\n5,6\n", &["line 1", "--header"]),
        (b"0\n0.5\n1\n", &["line 1", "--header"]),
        (b"land,2019\nPeru,5\n", &["line 1", "--header"]),
        (b"a,b\r\n1,\"x\r\ny\"\r\n\r\n2,z\r\n3\r\n4,z\r\n", &["line 6 has 1 cells"]),
        (b"a,b\n1,x\n2,\"y\n3,z\n", &["line 3", "never closed"]),
        (b"a,b\n1,x\n2,caf\xe9\n", &["line 3", "--encoding"]),
        (b"a,b\n1,2\na,b\n3,4\n", &["line 3 repeats the header"]),
        (b"a,b\nx,2\ny,3\nTotal,5\n", &["line 4", "total"]),
        (b"Trade,,\n2018,2019,2020\n4,5,6\n", &["line 1", "--skip-lines 1"]),
        (b"number,word\n1,x\0y\n", &["line 2", "zero byte"]),
        (b"a,b\n", &["no rows"]),
        (b"63,1,?,4\n67,0,2,5\n", &["line 1", "--header"]),
        (b"p,x\ne,x\np,y\n", &["line 1", "--header"]),
        (b",2019,2020\n0,1.5,2\n", &["line 1", "--header"]),
        (b"# of kids,city\none,Rome\ntwo,Oslo\n", &["line 2", "--header"]),
        (b"y\r\n1\r\n\r\n3\r\n", &["line 3 is blank"]),
        (b"y\n\n3\n", &["line 2 is blank"]),
        (b"a,b\n1.250,\"1,2\"\n", &["\"1.250\" on line 2", "--decimal"]),
        (b"a,b,c\nx,y,2\n,Total,2\n", &["line 3", "total"]),
    ];
    for (text, words) in cases {
        assert_refused(bench.csv(text).run(), words);
    }
}

#[test]
fn settings_settle_the_doubts() {
    let bench = Bench::new();
    bench.csv("a;b\n1;1.250\n").decimal(',').run().unwrap();
    assert_eq!(bench.values::<i64>("b"), [1250]);
    bench.csv("x\n1,5\n2,5\n").delimiter(';').run().unwrap();
    assert_eq!(bench.values::<f64>("x"), [1.5, 2.5]);
    bench.csv("any,thing\n0,1\n5,6\n").skip_lines(1).header(false).run().unwrap();
    assert_eq!(bench.values::<i64>("column_1"), [1, 6]);
    bench.csv(b"a,b\n007,caf\xe9\n").encoding("latin1").categories(["a"]).run().unwrap();
    assert_eq!([bench.words("a"), bench.words("b")], [["007"], ["café"]]);
    bench.csv("a\n1\n?\n3\n").missing(["?"]).fill("a", -1).run().unwrap();
    assert_eq!(bench.values::<i64>("a"), [1, -1, 3]);
}

#[test]
fn a_first_row_of_values_is_not_taken_for_a_header() {
    let bench = Bench::new();
    for text in ["5.1,3\n4.9,2\n", "5.1,setosa\n4.9,setosa\n", "  5.1   3\n  4.9  12\n"] {
        bench.csv(text).run().unwrap();
        assert_eq!(bench.values::<f64>("column_0"), [5.1, 4.9], "{text:?}");
    }
    bench.csv("0,1\n0.5,1.5\n").run().unwrap();
    assert_eq!(bench.values::<f64>("1"), [1.5]);
}

#[test]
fn every_cell_has_a_say_in_its_columns_type() {
    let bench = Bench::new();
    let rows = "1,1,1,1,1,FR,1\n".repeat(500);
    let last = "0.5,NA,18446744073709551615,oops,5%,NA,\n";
    let summary =
        bench.csv(format!("late,gap,big,typo,share,land,late\n{rows}{last}")).run().unwrap();
    assert_eq!(bench.values::<f64>("late")[500], 0.5);
    assert!(bench.values::<f64>("gap")[500].is_nan());
    assert_eq!(bench.values::<u64>("big")[500], u64::MAX);
    assert_eq!(bench.words("land")[500], "NA");
    assert_eq!(column(&summary, "late.1").missing, 1);
    assert_left_out(&summary, "typo", "\"oops\" on line 502");
    assert_left_out(&summary, "share", "formatted numbers");

    let summary = bench.csv("id,x\n9007199254740993,1\n,2\n").run().unwrap();
    assert_left_out(&summary, "id", "lacks a value on line 3");
}

#[test]
fn categories_that_may_be_numbers_get_a_note() {
    let summary =
        Bench::new().csv("day,age,pet\n1/2/2024,?,cat\n3/2/2024,?,dog\n3/2/2024,7,cat\n").run();
    let notes = summary.unwrap().notes;
    assert!(
        notes.len() == 2 && notes[0].contains("date") && notes[1].contains("--missing"),
        "{notes:?}"
    );
}

#[test]
fn shards_are_read_in_natural_order_and_share_their_types() {
    let bench = Bench::new();
    bench.write("parts/part-10.csv", "b,a\ny,2.5\n");
    bench.write("parts/part-2.csv", "a,b\n1,z\n");
    bench.write("parts/part-3.csv", "");
    bench.write("parts/_SUCCESS", "");
    for source in ["parts/part-*.csv", "parts"] {
        let summary = bench.converter().source(bench.path(source)).run().unwrap();
        assert_eq!(column(&summary, "a").dtype, DType::F64);
        assert_eq!(bench.values::<f64>("a"), [1.0, 2.5]);
        assert_eq!(bench.words("b"), ["z", "y"]);
    }
}

#[test]
fn a_test_set_keeps_the_training_sets_codes() {
    let (train, test) = (Bench::new(), Bench::new());
    train.csv("pet\ndog\ncat\nfish\n").run().unwrap();
    let summary = test.csv("pet\nfish\nant\ndog\n").vocabularies(train.path("out")).run().unwrap();
    assert_eq!(test.values::<i64>("pet"), [2, 3, 1]);
    assert!(summary.notes[0].contains("1 categories that the given vocabulary lacks"));

    train.csv("grade\nA\n7\nB\n").run().unwrap();
    test.csv("grade\n7\n7\n").vocabularies(train.path("out")).run().unwrap();
    assert_eq!(test.values::<i64>("grade"), [0, 0]);
}

#[test]
fn limits_are_stated() {
    let bench = Bench::new();
    let summary = bench.csv("id,x\na,1\nb,2\nc,3\n").max_categories(2).run().unwrap();
    assert_left_out(&summary, "id", "--max-categories");
    assert_refused(bench.csv("1,".repeat(20_001)).run(), &["20001 columns"]);
}

#[test]
fn guesses_that_could_lose_a_row_or_a_digit_are_told() {
    let bench = Bench::new();
    let notes = |text| bench.csv(text).run().unwrap().notes.concat();
    assert!(notes("0,1\n0.5,2\n").contains("--header false"));
    assert!(notes("id,x\n1.0,1\n9007199254740993,2\n").contains("\"id\" has fractions"));
    let sparse = bench.csv("bob,,,,\nann,1,2,3,4\ncy,1,2,3,4\n").header(false);
    assert_refused(sparse.run(), &["line 1", "--skip-lines 0"]);
}

#[test]
fn settings_know_a_named_source_by_its_name() {
    let bench = Bench::new();
    let with = |converter: Converter, a, b| {
        let (a, b) = (bench.write("a.csv", a), bench.write("b.csv", b));
        converter.named_source("a", a).named_source("b", b).categories(["b"])
    };
    with(Converter::new(bench.path("train")), "v\nx\ny\n", "v\n7\n8\n").run().unwrap();
    with(bench.converter(), "w\ny\n", "w\n8\n").vocabularies(bench.path("train")).run().unwrap();
    assert_eq!(["a", "b"].map(|name| bench.values::<i64>(name)), [[1], [1]]);
}
