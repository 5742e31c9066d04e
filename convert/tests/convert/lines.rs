//! Text files whose lines could be read in two ways.

use crate::{Bench, assert_refused};

#[test]
fn a_stray_quote_swallows_no_rows() {
    let bench = Bench::new();
    for delimiter in ["\t", ",", ";"] {
        for (text, line) in [
            ("n_t_y\n0_a_0\n1_\"b_1\n2_c_0\n3_27\"_1\n", "line 3"),
            ("n_t_y\n0_\"a_0\n1_b\"_1\n2_c_0\n3_d_1\n", "line 2"),
            ("n_t_y\n0_a_0\n1_\"b_1\n2_a \"c\" d_0\n3_e_1\n", "line 3"),
            ("t_n\n\"a_0\nb_1\n\nc\"_2\nd_3\n", "line 2"),
            ("n_t\n0_a\n1_\"b\n2_c\n3_d\"\n", "line 3"),
            ("n_t_u\n0_a_a\n1_\"b_b\n2_c_c\"\n3_d_d\n", "line 3"),
            ("n_t_y\n0_a_0\n1_b_1\n2_\"c_0\n3_d_1\n", "line 4"),
            ("n_\"t_y\n0_a_0\n1_b\"_1\n2_c_0\n3_d_1\n", "line 1"),
        ] {
            let table = bench.csv(text.replace('_', delimiter));
            assert_refused(table.run(), &[line, "--quotes false"]);
            table.quotes(false).run().unwrap();
            assert_eq!(bench.values::<i64>("n"), [0, 1, 2, 3], "{text:?}");
        }
    }
    let commas = bench.csv("id,t\n1,a\n2,\"b\n3,c, d\n4,e, f\n5,g\"\n6,h\n");
    assert_refused(commas.run(), &["line 3 opens a quote that ends on line 6"]);
    let words = format!("a\tb\nv\t\"w\n{}x\ty\"\n", "p\tq\n".repeat(10));
    assert_refused(bench.csv(words).run(), &["line 2 opens a quote that ends on line 13"]);
}

#[test]
fn lines_that_may_be_swallowed_rows_are_named() {
    let bench = Bench::new();
    for text in [
        "a\tb\n\"x\ty\nz\"\tw\n",
        "n,t\n1,\"b\n2,c,d\"\n3,e\n",
        "t,n\n\"b,c,1\nd,e\",2\nf,3\n",
        "n,t,y\n1,\"b,\n2,c\",5\n3,d,6\n",
    ] {
        let notes = bench.csv(text).run().unwrap().notes.concat();
        assert!(notes.contains("line 2 opens a quote that ends on line 3"), "{text:?}: {notes}");
    }
    let notes = bench.csv("t\n\"a\nb\"\nc\n").run().unwrap().notes.concat();
    assert!(notes.contains("line 2 opens a quote that ends on line 3"), "{notes}");
}

#[test]
fn a_cell_of_several_lines_is_one_cell() {
    let bench = Bench::new();
    let summary = bench.csv("n,t\n1,\"Hello\nworld, again\"\n2,b\n").run().unwrap();
    assert_eq!((bench.words("t")[0].as_str(), summary.notes.len()), ("Hello\nworld, again", 0));
    bench.csv("n,t\n1,\"a\n2,b\"\n").quotes(true).run().unwrap();
    assert_eq!(bench.words("t"), ["a\n2,b"]);
    let among_others = bench.csv("n,t\n1,\"a\n2,b\"\n3,\"c\nd\"\n4,\"e\nf\"\n").run().unwrap();
    assert!(among_others.rows == 3 && among_others.notes[0].contains("line 2 opens a quote"));
}

#[test]
fn quoted_prose_code_and_json_are_kept_although_their_lines_have_as_many_cells_as_rows() {
    let bench = Bench::new();
    let json = format!("[\n{} 9\n]", " 1,\n".repeat(12));
    for (delimiter, first, cell) in [
        (',', "1", "Great phone\n5, would buy again"),
        (',', "1", "It costs\n1,200 dollars"),
        (',', "ham", "Hello\nwell, ok\nyes, sure"),
        (',', "ham", "Hello\nwell,ok\nyes,sure"),
        (',', "1", &json),
        (',', "1", "1,2\n3,4\n5,6\n7,8"),
        ('\t', "1", "def f():\n\tx=1\n\treturn x"),
    ] {
        for plain in [0, 200] {
            let rows = format!("{first}{delimiter}good\n").repeat(plain);
            let quoted = format!("{first}{delimiter}\"{cell}\"\n").repeat(2);
            let summary = bench.csv(format!("y{delimiter}t\n{rows}{quoted}")).run().unwrap();
            assert_eq!(bench.words("t")[plain..], [cell, cell]);
            let line = format!("line {} opens a quote", plain + 2);
            assert!(summary.notes.concat().contains(&line), "{summary:?}");
        }
    }
    let summary = bench.csv("\"Height, standing\n(cm, rounded)\",id\n1,4\n2,5\n").run().unwrap();
    assert_eq!(summary.columns[0].source_name, "Height, standing\n(cm, rounded)");
    assert_eq!(bench.values::<i64>("id"), [4, 5]);
    bench.csv("n,t\n1,\"a, b\"\n2,\"c\n3,d\"\n").run().unwrap();
    assert_eq!(bench.words("t"), ["a, b", "c\n3,d"]);
}

#[test]
fn text_after_a_closing_quote_is_told() {
    let bench = Bench::new();
    let far = format!("n,t\n{}1,\"a\"b\n", "0,\"a \"\"b\"\"\"\n".repeat(9000));
    for (text, line) in [
        ("n\tt\n1\t\"Hello\" she said\n2\tx\n", 2),
        ("n,t\n1,a\n2,\"say \\\"hi\\\" ok\"\n", 3),
        ("n,\"t\" in s\n1,2\n", 1),
        (&far, 9002),
    ] {
        let notes = bench.csv(text).run().unwrap().notes.concat();
        assert!(notes.contains(&format!("line {line} has text after a closing quote")), "{notes}");
    }
    let summary = bench.csv("n\tt\n1\t\"Hello\" she said\n").quotes(false).run().unwrap();
    assert_eq!(
        (bench.words("t").concat().as_str(), summary.notes.len()),
        ("\"Hello\" she said", 0)
    );
    let summary = bench.csv("t,n\n\"a \"\"b\"\" c\" ,1\n27\" wide,2\n\"\",3\nd,4\n").run().unwrap();
    assert_eq!(bench.words("t"), ["a \"b\" c", "27\" wide", "-", "d"]);
    assert!(!summary.notes.concat().contains("quote"), "{summary:?}");
}

#[test]
fn a_column_of_phrases_stays_one_column() {
    let bench = Bench::new();
    for (name, cells) in [
        ("full name", ["John Smith", "Mary Jones", "Al Gore"]),
        ("start time", ["2020-01-01 01:00:00", "2020-01-01 02:00:00", "2020-01-02 03:00:00"]),
        ("product name", ["Item 1", "Item 2", "Pixel 7"]),
        ("street address", ["1 Main St", "2 Elm Rd", "3 Oak Ave"]),
        ("date of birth", ["5 Jan 2020", "17 March 1999", "1 May 2001"]),
        ("size in cm", ["3 x 4", "5 x 6", "7 x 8"]),
        ("hh:mm", ["12:30", "13:05", "09:59"]),
    ] {
        let summary = bench.csv(format!("{name}\n{}\n", cells.join("\n"))).run().unwrap();
        assert_eq!(bench.words(name), cells);
        assert!(summary.notes.concat().contains("each line was read as one cell"), "{summary:?}");
    }
}

#[test]
fn spaces_separate_cells_where_they_set_numbers_apart() {
    let bench = Bench::new();
    for text in [
        "age x kind\n1 0.5 oak\n2 1.5 elm\n",
        "kind   age    x\n oak     1  0.5\n elm     2  1.5\n",
        "kind    x\noak   0.5\nelm   1.5\n",
        "age x kind\n1 0,5 oak\n2 1,5 elm\n",
        "\"age\" \"x\" \"kind\"\n1 0.5 \"oak\"\n2 1.5 \"elm\"\n",
    ] {
        let notes = bench.csv(text).run().unwrap().notes.concat();
        assert!(notes.contains("spaces were taken"), "{text:?}");
        assert_eq!(
            (bench.text("x"), bench.words("kind").concat()),
            ("[0.5, 1.5]".into(), "oakelm".into())
        );
    }
    for (text, advice) in [
        ("x kind\n1 0.5 oak\n2 1.5 elm\n3 2.5 ash\n4 1.0 ash\n", "--delimiter ' '"),
        ("age x kind of tree\n7 0.5 oak\n2 1.5 elm\n3 2.5 ash\n4 1.0 ash\n", "--delimiter ' '"),
        ("1.5  8\tford\n2.5  6\tfiat\n", "--delimiter tab"),
        ("a:b\n1:x\n2:y\n", "--delimiter :"),
    ] {
        assert_refused(bench.csv(text).run(), &[advice]);
    }
    bench.csv("full name\nAnn Lee\nBo Wu\n").delimiter(',').run().unwrap();
    assert_eq!(bench.words("full name"), ["Ann Lee", "Bo Wu"]);
    bench.csv("city\nNew York\nLos Angeles\n").run().unwrap();
    assert_eq!(bench.words("city"), ["New York", "Los Angeles"]);
    bench.csv("n, kind\n1, oak\n2, elm\n").run().unwrap();
    assert_eq!(bench.values::<i64>("n"), [1, 2]);
    bench.csv("1,5\n2,5\n").decimal(',').run().unwrap();
    assert_eq!(bench.text("column_0"), "[1.5, 2.5]");
}

#[test]
fn rows_of_units_are_named_and_can_be_passed_over() {
    let bench = Bench::new();
    for (units, rows) in [("s,m/s,-", 2), (",[m/s],", 2), ("s,%,name\nSmp,Avg,", 3)] {
        let table = bench.csv(format!("t,x,site\n{units}\n1,0.5,a\n2,1.5,b\n"));
        assert_refused(table.run(), &["line 2", "units", &format!("--header-rows {rows}")]);
        table.header_rows(rows).run().unwrap();
        assert_eq!((bench.values::<i64>("t"), bench.text("x")), (vec![1, 2], "[0.5, 1.5]".into()));
    }
    let dated = bench.csv("time,temp\nUTC,degC\n2020-01-01,1.5\n2020-01-02,2.5\n");
    assert_refused(dated.run(), &["line 2", "units", "--header-rows 2"]);
    let grouped = bench.csv("Details,,Scores\nt,site,x\n1,a,0.5\n2,b,1.5\n");
    assert_refused(grouped.run(), &["second header", "--skip-lines 1"]);
    assert_eq!(bench.csv("a,b\n?,?\n1,2\n3,4\n").missing(["?"]).run().unwrap().rows, 3);
    assert_eq!(bench.csv("a,b,c\nx,y,k\n1,2,k\n3,4,k\n").header_rows(1).run().unwrap().rows, 3);
}

#[test]
fn what_a_table_loses_is_told() {
    let bench = Bench::new();
    for (text, words) in [
        ("ann,cat\nbo,dog\n", "the first row was taken for the header"),
        ("# from the lab\nn,x\n1,2\n", "# from the lab"),
        ("zip\n01234\n", "leading zeros"),
        ("a,a\n1,2\n", "\"a.1\""),
        ("m/s\n1\n", "\"m_s\" is the source's \"m/s\""),
    ] {
        let notes = bench.csv(text).run().unwrap().notes.concat();
        assert!(notes.contains(words), "{notes}");
    }
    assert_refused(bench.csv("id\n1\n12e4567\n").run(), &["\"12e4567\" on line 3"]);
    assert_refused(bench.csv(b"a\ncaf\xe9\n").encoding("utf-8").run(), &["line 2 is not UTF-8"]);
    assert_refused(bench.csv("1,".repeat(3 << 20)).delimiter(',').run(), &["4 MiB", "limit"]);
    assert_refused(bench.csv(format!("t\n{}\n", "a".repeat(1025))).run(), &["limit of 1024 bytes"]);
}
