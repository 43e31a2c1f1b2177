//! Delimited text, as people and programs write it.

mod common;

use common::{CLEAN, FEATURES, assert_fails, folder, gzipped, run, run_in};

#[test]
fn a_file_saved_another_way_gives_the_same_result() {
    let wide = "\u{feff}".encode_utf16().chain(CLEAN.encode_utf16()).flat_map(u16::to_le_bytes);
    let texts = [
        format!("\u{feff}\r\n{};;\r\n", CLEAN.replace(',', " ; ").replace('\n', "\r\n")),
        format!("Strokes, as of today\n\n{}", CLEAN.replace(',', "\t")),
        format!("sep=|\r{}", CLEAN.replace(',', "|").replace('\n', "|\r")),
        CLEAN.replace(',', ";").replace(";3;", ";3,0;").replace("id", "ID"),
        CLEAN.replace("007", " \"007\"").replace(",3,", ",\"3,0\","),
    ];
    for saved in texts.map(String::into_bytes).into_iter().chain([gzipped(CLEAN), wide.collect()]) {
        let result = run("--depth 2 --channels x,y --by id", &saved);
        assert_eq!(result.as_deref(), Ok(FEATURES), "{}", String::from_utf8_lossy(&saved));
    }
    assert!(run("--depth 1 --channels x", "x\n1\n\"\"\n2\n").unwrap_err().contains("missing"));
    assert_eq!(
        run("--depth 1 --channels all --skip-rows 1", "a,b\rx\r1\r3").unwrap(),
        "S(x)\n2.0\n"
    );
    let titled = run("--depth 1 --channels all --missing drop", "Prices\nx;y\n0;0\n1,5;2\n4;\n");
    assert_eq!(titled.unwrap(), "S(x),S(y)\n1.5,2.0\n");
}

#[test]
fn a_flag_settles_what_is_ambiguous() {
    for (input, flag, row) in [
        (&b"t;x\n1;0\n2;1,500\n"[..], "--decimal ,", "1.0,1.5"),
        (b"t;x\n1;0\n2;1,500\n", "--decimal .", "1.0,1500.0"),
        (b"t;x\n0,5;0\n2;1.500\n", "--decimal ,", "1.0,1500.0"),
        (b"t,x\n1/2/2024,0\n2/1/2024,1\n", "--time-format %d/%m/%Y", "1.0,-1.0"),
        (b"t:x\n1:0\n2:3\n", "--delimiter :", "1.0,3.0"),
    ] {
        let flags = "--depth 1 --channels x --time t --augment time";
        let error = run(flags, input).unwrap_err();
        assert!(error.contains(flag.split(' ').next().unwrap()), "{error}");
        assert_eq!(run(&format!("{flags} {flag}"), input).unwrap(), format!("S(t),S(x)\n{row}\n"));
    }
    let latin = b"id,x\ncaf\xe9,1\n";
    assert!(run("--depth 1 --channels x --by id", latin).unwrap_err().contains("--encoding"));
    let decoded = run("--depth 1 --channels x --by id --encoding latin-1", latin);
    assert_eq!(decoded.unwrap(), "id,S(x)\ncafé,0.0\n");
}

#[test]
fn errors_name_the_place() {
    for (input, message) in [
        ("id,x\na,1\na,NA\n", "row 2 (line 3), column \"x\": the value is missing"),
        ("id,x\r\na,1\r\n\r\n\r\na,\"q\"\r\n", "row 2 (line 5), column \"x\": \"q\" is not"),
        ("id,x\n\n\na,q", "row 1 (line 4)"),
        ("id;x\na;1.5\na;1,5\n", "\"1,5\" has a decimal comma, but \"1.5\" at"),
        ("id,x\n,1\n", "(line 2), column \"id\": the value is missing"),
        ("id,x\na,1,5\n", "line 2 has 3 cells, but the header has 2"),
        ("id,xs\n", "there is no column \"x\"; the nearest names are \"xs\""),
        ("", "the file is empty"),
        ("id,x,note\na,1,\na,2,\"big\nb,1,\nb,2,\n", "a quote on line 3 is never closed"),
        ("id;x\na;900\na;1.500\n", "could have decimals or thousands"),
    ] {
        let error = run("--depth 2 --channels x --by id", input).unwrap_err();
        assert!(error.contains("standard input") && error.contains(message), "{error}");
    }
}

#[test]
fn columns_that_are_not_read_cast_doubt_on_the_decimal_mark() {
    let flags = "--depth 1 --channels v";
    for input in [
        "d;p;v\n02.01.2024;101,5;12.500\n03.01.2024;102,0;11.125\n",
        "p\tv\n101,5\t12.500\n102,0\t11.125\n",
        "p;v\n101;12.500\n102;11.125\n",
    ] {
        assert_fails(run(flags, input), "--decimal");
        assert_eq!(run(&format!("{flags} --decimal ,"), input).unwrap(), "S(v)\n-1375.0\n");
    }
    assert_eq!(run(flags, "p;v\n101.5;12.500\n102;11.125\n").unwrap(), "S(v)\n-1.375\n");
}

#[test]
fn malformed_bytes_are_named_with_their_line() {
    let (flags, latin) =
        ("--depth 1 --channels x --by id", b"id,x\na,0\nM\xfcller,1\nM\xf6ller,2\n");
    let marked = [b"\xef\xbb\xbf", &latin[..]].concat();
    for (flag, input) in [("", &latin[..]), ("", &marked), (" --encoding utf-8", latin)] {
        assert_fails(
            run(&format!("{flags}{flag}"), input),
            r"line 3, the bytes \xfc are not UTF-8",
        );
    }
    assert_fails(run("--depth 1 --channels all", b"caf\xe9\n1\n"), r"line 1, the bytes \xe9");
    for rows in [1, 30_000] {
        let start = format!("id,x\r\n{}", "a,0\r\n".repeat(rows));
        let japanese = [start.as_bytes(), b"\x82\xa0\x81 ,1\n"].concat();
        assert_fails(
            run(&format!("{flags} --encoding cp932"), japanese),
            &format!(r"line {}, the bytes \x81 are not Shift_JIS", rows + 2),
        );
        let units =
            "\u{feff}".encode_utf16().chain(start.encode_utf16()).chain([0xd800, 0x2c, 0x31]);
        assert_fails(
            run(flags, Vec::from_iter(units.flat_map(u16::to_le_bytes))),
            &format!(r"line {}, the bytes \x00\xd8 are not UTF-16LE", rows + 2),
        );
    }
}

#[test]
fn encodings_go_by_their_python_names() {
    for (encoding, id, text) in [
        ("utf-8-sig", "é".as_bytes(), "é"),
        ("UTF_8", "é".as_bytes(), "é"),
        ("cp932", b"\x82\xa0", "あ"),
        ("shift_jis", b"\x82\xa0", "あ"),
        ("cp936", b"\xd6\xd0", "中"),
        ("cp949", b"\xb0\xa1", "가"),
        ("cp950", b"\xa4\xa4", "中"),
        ("mac_roman", b"\x8e", "é"),
        ("iso8859_15", b"\xa4", "€"),
    ] {
        let flags = format!("--depth 1 --channels x --by id --encoding {encoding}");
        let output = run(&flags, [b"id,x\n", id, b",1\n"].concat());
        assert_eq!(output.unwrap(), format!("id,S(x)\n{text},0.0\n"));
    }
    let wide = Vec::from_iter("x\n1\n3\n".encode_utf16().flat_map(u16::to_be_bytes));
    assert_eq!(run("--depth 1 --channels x --encoding utf-16-be", wide).unwrap(), "S(x)\n2.0\n");
    assert_fails(run("--depth 1 --channels x --encoding cp437", ""), "iconv");
}

#[test]
fn a_row_of_only_delimiters_is_a_row_of_gaps_unless_keys_are_named() {
    let input = "x,y\n1,1\n,\n\n , \n3,3\n4,4\n,\n,\n";
    assert_fails(run("--depth 1 --channels all", input), "row 2 (line 3), column \"x\"");
    let filled = run("--depth 1 --channels x --missing ffill --expanding", input);
    assert_eq!(filled.unwrap(), "S(x)\n0.0\n0.0\n0.0\n2.0\n3.0\n");
    assert_fails(run("--depth 1 --channels x --per-file", input), "the value is missing");
    assert_fails(run("--depth 1 --channels x --missing drop", "x,y\n,\nq,1\n"), "row 2 (line 3)");
    assert_eq!(run("--depth 1 --channels x --time y", input).unwrap(), "S(x)\n3.0\n");
}

#[test]
fn a_stray_quote_swallows_no_rows() {
    let flags = "--depth 1 --channels x --by id";
    let input = "id\tnote\tx\na\tplain\t0\na\t\"cheap\t1\nb\tok\t2\n\nb\t27\" wide\t7\n";
    for input in [input.into(), input.replace('\t', ","), input.replace("\" wide", "\"")] {
        for ending in ["\n", "\r\n", "\r"] {
            let input = input.replace('\n', ending);
            assert_fails(run(flags, &input), "a quote on line 3 runs on");
            let output = run(&format!("{flags} --quotes no"), input);
            assert_eq!(output.unwrap(), "id,S(x)\na,1.0\nb,5.0\n");
        }
    }
    assert_eq!(run(&format!("{flags} --quotes yes"), input).unwrap(), "id,S(x)\na,7.0\n");
    assert_fails(run(flags, "id,x,\"note\r\na,0,5\"\r\na,1,\r\n"), "a quote on line 1");
    assert_fails(run(flags, "id,x,note\na,0,\"big"), "a quote on line 2 is never closed");
    let short_line = "x\tnote\tw\n1\t\"cheap\t1\n3\tb\n4\t27\" wide\t1\n9\tc\t1\n";
    assert_fails(run("--depth 1 --channels x", short_line), "a quote on line 2 runs on");
    let letter = "id,note,x\na,\"Dear all,\nhello\",0\na,,2\n";
    assert_eq!(run(flags, letter).unwrap(), "id,S(x)\na,2.0\n");
}

#[test]
fn a_row_of_numbers_is_no_header_below_others() {
    for input in ["5,5\n0,1\n2,7\n", "5,5,a\n0,1,b\n2,7,c\n"] {
        assert_fails(run("--depth 1 --channels 0,1", input), "--no-header");
        let output = run("--depth 1 --channels 0,1 --no-header", input);
        assert_eq!(output.unwrap(), "S(0),S(1)\n-3.0,2.0\n");
    }
    assert_fails(run("--depth 1 --channels all", "5,5\n2,7\n"), "--no-header");
    assert_eq!(
        run("--depth 1 --channels 0,1", "0,1\n5,5\n2,7\n").unwrap(),
        "S(0),S(1)\n-3.0,2.0\n"
    );
}

#[test]
fn without_a_header_columns_go_by_position() {
    let bars = "1704067260000,13,\n1704067200000,10,\n";
    assert_eq!(run("--depth 1 --no-header --time 0 --channels 1", bars).unwrap(), "S(1)\n3.0\n");
    let flags = "--depth 1 --no-header --channels all";
    assert_eq!(run(flags, "1,5;2,5\n2,0;4,0\n").unwrap(), "S(0),S(1)\n0.5,1.5\n");
    assert_eq!(run(&format!("{flags} --skip-rows 1"), "Bars\n1\n4\n").unwrap(), "S(0)\n3.0\n");
    assert_eq!(run(&format!("{flags} --decimal ,"), "1,5\n4,0\n").unwrap(), "S(0)\n2.5\n");
}

#[test]
fn levels_of_a_header_are_joined() {
    let rows = "2024-01-03,13,7\n2024-01-02,10,5\n";
    for (header, names) in [
        ("Price,Close,Volume\nTicker,ZZZ,ZZZ\nDate,,", "S(Close),S(Volume)"),
        ("Price,Close,Close\nTicker,ZZZ,7203\nDate,,", "S(Close.ZZZ),S(Close.7203)"),
        ("Ticker,ZZZ,YYY\nPrice,Close,Close\nDate,,", "S(ZZZ),S(YYY)"),
        ("Ticker,ZZZ,ZZZ\nPrice,Close,Low\nDate,,", "S(ZZZ.Close),S(ZZZ.Low)"),
        ("Means\n,a,a\n,low,high\nDate,,", "S(a.low),S(a.high)"),
    ] {
        let output = run("--depth 1 --channels all --time Date", format!("{header}\n{rows}"));
        assert_eq!(output.unwrap(), format!("{names}\n3.0,2.0\n"));
    }
    for index in ["Date,,\n", ""] {
        let input = format!("Price,Close,Volume\nTicker,ZZZ,ZZZ\n{index}{rows}");
        assert_eq!(run("--depth 1 --channels Close", input).unwrap(), "S(Close)\n-3.0\n");
    }
    // Rows of text and of gaps are no levels.
    let output =
        run("--depth 1 --channels x --by id --missing ffill", "id,x\na,NA\nb,\na,1\nb,2\n");
    assert_eq!(output.unwrap(), "id,S(x)\na,0.0\nb,0.0\n");
}

#[test]
fn flags_name_missing_values_ties_and_a_time_of_day() {
    for na in ["--na -200 --na ?", "--na=-200 --na=?"] {
        let output =
            run(&format!("--depth 1 --channels x --missing drop {na}"), "x\n1\n4\n?\n-200.0\n");
        assert_eq!(output.unwrap(), "S(x)\n3.0\n");
    }
    let (flags, newest_first) = ("--depth 1 --channels x --time t", "t,x\n2,9\n2,5\n1,0\n");
    assert_fails(run(flags, newest_first), "--ties");
    assert_eq!(run(&format!("{flags} --ties kept"), newest_first).unwrap(), "S(x)\n5.0\n");
    assert_eq!(run(&format!("{flags} --ties reversed"), newest_first).unwrap(), "S(x)\n9.0\n");

    let flags = "--depth 1 --channels all --augment time --time-unit 1h --time";
    let split = "Date,Time,x\n2024-01-02,01:30,4\n2024-01-01,23:00,1\n";
    assert_eq!(run(&format!("{flags} Date,Time"), split).unwrap(), "S(t),S(x)\n2.5,3.0\n");
    let joined = "\"Date,Time\",x\n2024-01-02 01:30,4\n2024-01-01 23:00,1\n";
    assert_eq!(run(&format!("{flags} \"Date,Time\""), joined).unwrap(), "S(t),S(x)\n2.5,3.0\n");
    assert_fails(run(&format!("{flags} a,b,c"), split), "one column or two");
}

#[test]
fn a_first_row_of_values_in_any_form_is_no_header() {
    let flags = "--depth 1 --channels all";
    for input in ["1.5K,2K\n3K,5K\n", "True,1.5\nFalse,2\n", "1,NA\n3,5\n"] {
        assert_fails(run(flags, input), "--no-header");
    }
    assert_eq!(run(flags, "1M,3M\n1,2\n2,4\n").unwrap(), "S(1M),S(3M)\n1.0,2.0\n");
}

#[test]
fn files_that_each_run_newest_first_need_an_order_for_ties() {
    let files = folder(&[("1.csv", b"t,x\n2,5\n1,2\n1,1\n"), ("2.csv", b"t,x\n4,9\n4,8\n3,6\n")]);
    let run = |flags: &str| {
        run_in(files.path(), &format!("1.csv 2.csv --depth 1 --channels x --time t{flags}"), "")
    };
    assert_fails(run(""), "--ties");
    assert_eq!(run(" --ties reversed").unwrap(), "S(x)\n8.0\n");
}
