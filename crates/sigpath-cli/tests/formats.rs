//! Folders, JSON lines, workbooks, and the formats that are not read.

mod common;

use std::io::{Cursor, Write};

use common::{CLEAN, assert_fails, floats, folder, gzipped, parquet, run, run_in};

#[test]
fn a_partitioned_folder_is_one_table() {
    let part = |values: &[f64]| parquet(vec![("x", floats(values))]);
    let folder = folder(&[
        ("t/_SUCCESS", b""),
        ("t/_temporary/part-0.parquet", b"unfinished"),
        ("t/g=a%2Fb/month=10/part-0.snappy.parquet", &part(&[7.0])),
        ("t/g=a%2Fb/month=2/.part-0.snappy.parquet.crc", b"crc"),
        ("t/g=a%2Fb/month=2/part-0.snappy.parquet", &part(&[1.0, 2.0])),
        ("t/g=c/month=__HIVE_DEFAULT_PARTITION__/000000_0", &part(&[0.0, 4.0])),
        ("delta/_delta_log/0.json", b""),
    ]);
    let run = |flags| run_in(folder.path(), &format!("{flags} --depth 1"), "");
    assert_eq!(run("t --channels x --by g").unwrap(), "g,S(x)\na/b,6.0\nc,4.0\n");
    assert_eq!(run("t/g=a%2Fb --channels all").unwrap(), "S(x),S(month)\n6.0,8.0\n");
    assert_fails(
        run("t --channels x --by month"),
        "000000_0, row 1, column \"month\": the value is",
    );
    assert_fails(run("t --channels x -o t/g=c/out.csv"), "is inside the input t");
    assert_eq!(std::fs::read_dir(folder.path().join("t/g=c")).unwrap().count(), 1);
    assert_fails(run("t t/g=c --channels x"), "given twice");
    assert_fails(run("delta --channels x"), "this is a Delta table");
}

#[cfg(unix)]
#[test]
fn a_folder_may_have_more_files_than_can_be_open() {
    let folder = folder(&[]);
    for part in 0..300 {
        let bytes = parquet(vec![("x", floats(&[part.into()]))]);
        std::fs::write(folder.path().join(format!("part.{part}.parquet")), bytes).unwrap();
    }
    let script = "ulimit -n 32; \"$0\" features . --depth 1 --channels x";
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_sigpath")]).current_dir(&folder);
    assert_eq!(shell.output().unwrap().stdout, b"S(x)\n299.0\n");
}

#[test]
fn json_lines_keep_late_keys_and_large_integers() {
    let early = "{\"id\": 18446744073709551617, \"t\": 1700000000000000001, \"tags\": [1]}\r\n\r\n";
    let late = "{\"t\": 1700000000000000101, \"id\": 18446744073709551617, \"x\": 1}\n\
                {\"id\": 18446744073709551618, \"t\": 0.5, \"x\": 1.5}";
    let text = format!("\u{feff}{}{late}", early.repeat(20_000));
    let folder = folder(&[("a.jsonl", text.as_bytes()), ("a.ndjson.gz", &gzipped(&text))]);
    let run = |flags: &str| run_in(folder.path(), &format!("{flags} --depth 1"), "");
    for file in ["a.jsonl", "a.ndjson.gz"] {
        assert_eq!(
            run(&format!("{file} --channels t --by id")).unwrap(),
            "id,S(t)\n18446744073709551617,100.0\n18446744073709551618,0.0\n"
        );
    }
    assert_eq!(run("a.jsonl --channels x --missing drop").unwrap(), "S(x)\n0.5\n");
    assert_fails(run("a.jsonl --channels tags"), "\"tags\"");
}

#[test]
fn bad_json_is_refused_at_its_line() {
    let long = format!("{{\"x\": 1}}\n{{\"x\": \"{}\"}}\n", "a".repeat(16 << 20));
    for (input, message) in [
        (&b"{\"x\": 1}\n\n{\"y\": 2}\n"[..], "row 2 (line 3), column \"x\": the value is missing"),
        (b"{\"x\": 1}\n{\"x\": ", "line 2 is not one whole JSON object"),
        (b"{\"x\": NaN}", "JSON has no NaN, so write null"),
        (b"[{\"x\": 1}]", "expected an object on each line"),
        (b"{\"x\": \"\xfc\"}", r"on line 1, the bytes \xfc are not UTF-8"),
        (long.as_bytes(), "line 2 is longer than the limit of 16 MiB"),
    ] {
        assert_fails(run("--depth 1 --channels x --input-format jsonl", input), message);
    }
}

fn zipped(files: &[(String, String)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in files {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Takes each sheet's name and its cells between bars. Before a number, `'` makes it text, `@` a
/// date-time and `~` a time of day.
fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    let cell = |place: String, text: &str| match text.split_at_checked(1) {
        None => String::new(),
        Some(("@", days)) => format!("<c r='{place}' s='1'><v>{days}</v></c>"),
        Some(("~", days)) => format!("<c r='{place}' s='2'><v>{days}</v></c>"),
        _ if text.parse::<f64>().is_ok() => format!("<c r='{place}'><v>{text}</v></c>"),
        _ => {
            format!("<c r='{place}' t='inlineStr'><is><t>{}</t></is></c>", text.trim_matches('\''))
        }
    };
    let row = |(line, row): (&str, u32)| {
        let cells = line.split('|').zip('A'..).map(|(text, at)| cell(format!("{at}{row}"), text));
        format!("<row r='{row}'>{}</row>", String::from_iter(cells))
    };
    let link = |id: &str, kind: &str, target: &str| {
        let kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
        format!("<Relationship Id='{id}' Type='{kinds}/{kind}' Target='{target}'/>")
    };
    let (mut files, mut list, mut links) = (Vec::new(), String::new(), String::new());
    for (name, cells) in sheets {
        let rows = String::from_iter(cells.lines().zip(1..).map(row));
        let sheet = format!("<worksheet><sheetData>{rows}</sheetData></worksheet>");
        files.push((format!("xl/worksheets/{name}.xml"), sheet));
        list += &format!("<sheet name='{name}' r:id='{name}'/>");
        links += &link(name, "worksheet", &format!("worksheets/{name}.xml"));
    }
    let root = link("root", "officeDocument", "xl/workbook.xml");
    let styles = "<xf numFmtId='0'/><xf numFmtId='22'/><xf numFmtId='21'/>";
    for (name, text) in [
        ("_rels/.rels", format!("<Relationships>{root}</Relationships>")),
        ("xl/workbook.xml", format!("<workbook><sheets>{list}</sheets></workbook>")),
        ("xl/_rels/workbook.xml.rels", format!("<Relationships>{links}</Relationships>")),
        ("xl/styles.xml", format!("<styleSheet><cellXfs>{styles}</cellXfs></styleSheet>")),
    ] {
        files.push((name.into(), text));
    }
    zipped(&files)
}

fn run_on_sheets(flags: &str, sheets: &[(&str, &str)]) -> Result<String, String> {
    let folder = folder(&[("a.xlsx", &workbook(sheets))]);
    run_in(folder.path(), &format!("a.xlsx --depth 1 {flags}"), "")
}

#[test]
fn a_sheet_keeps_its_dates_times_and_ids() {
    let sheet = "Readings\n\n|id|Date|Time|x\n|'007|@45293|~0.0625|4.125\n|7|@45292|~0|1\n\
                 |'007|@45292|~0.9583333333333334|1\n";
    let flags = "--channels all --by id --time Date,Time --augment time --time-unit 1h";
    let expected = "id,S(t),S(x)\n007,2.5,3.125\n7,0.0,0.0\n";
    assert_eq!(run_on_sheets(flags, &[("a", sheet), ("empty", "")]).unwrap(), expected);
    // Dates and numbers that a sheet stores as such have no spelling.
    let flags = format!("{flags} --decimal , --time-format %d/%m/%Y");
    assert_eq!(run_on_sheets(&flags, &[("a", sheet)]).unwrap(), expected);

    let sheet = [("a", "id|at|x\n12|@45292.5|1.125\n12|@45292|'0,5\n")];
    assert_eq!(
        run_on_sheets("--channels x --by id --time at --expanding --decimal ,", &sheet).unwrap(),
        "id,at,S(x)\n12,2024-01-01T12:00:00,0.625\n12,2024-01-01T00:00:00,0.0\n"
    );
}

#[test]
fn a_sheet_has_the_headers_and_gaps_of_text() {
    let merged = [("a", "Price|Close||Low\nTicker|A|B|A\nDate\n@45292|1|1|1\n@45293|2|3|4\n")];
    assert_eq!(
        run_on_sheets("--channels all --time Date", &merged).unwrap(),
        "S(Close.A),S(Close.B),S(Low.A)\n1.0,2.0,3.0\n"
    );
    let bare =
        run_on_sheets("--channels all --no-header --skip-rows 1", &[("a", "Title\n|1\n|3\n")]);
    assert_eq!(bare.unwrap(), "S(1)\n2.0\n");
    let gap = run_on_sheets("--channels x", &[("a", "x\n1\n\n3\n")]);
    assert_fails(gap, "row 2 (row 3 of the sheet \"a\"), column \"x\": the value is missing");
}

#[test]
fn one_of_several_sheets_is_chosen_by_name() {
    let folder = folder(&[("a.xlsx", &workbook(&[("Jan", "x\n0\n1"), ("Feb", "x\n0\n2")]))]);
    let run = |flags| run_in(folder.path(), &format!("a.xlsx {flags}"), "");
    assert_fails(run("--depth 1 --channels x"), "set --sheet to one of [\"Jan\", \"Feb\"]");
    assert_fails(run("--depth 1 --channels x --sheet Mar"), "there is no sheet \"Mar\"");
    run("--depth 1 --channels x --sheet feb --save-recipe r.json").unwrap();
    assert_eq!(run("--recipe r.json").unwrap(), "S(x)\n2.0\n");
    assert_eq!(run("--recipe r.json --sheet Jan").unwrap(), "S(x)\n1.0\n");
}

#[test]
fn a_workbook_is_refused_by_its_unpacked_size() {
    let mut bytes = workbook(&[("a", "x\n0\n1")]);
    // A file's entry in the directory of a zip archive has its unpacked size 24 bytes in.
    let entry = bytes.windows(4).position(|mark| mark == b"PK\x01\x02").unwrap();
    bytes[entry + 24..][..4].copy_from_slice(&(257_u32 << 20).to_le_bytes());
    assert_fails(run("--depth 1 --channels x --input-format xlsx", bytes), "limit of 256 MiB");
}

#[test]
fn a_format_that_is_not_read_is_named() {
    for (bytes, message) in [
        (&zipped(&[("a.csv".into(), CLEAN.into())])[..], "zip format, which is not read; unpack"),
        (b"\x28\xb5\x2f\xfd\x04\x58", "zst format"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0\0\0", "such as .xls"),
        (b"SQLite format 3\0", "sqlite format"),
        (b"<!DOCTYPE html>\n<html>", "html format"),
    ] {
        assert_fails(run("--depth 1 --channels x", bytes), message);
    }
    assert_eq!(run("--depth 1 --channels BMI", "BMI\n20\n22\n").unwrap(), "S(BMI)\n2.0\n");
}
