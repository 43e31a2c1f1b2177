//! The table commands, run as users run it.

use std::fs;
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

fn start(arguments: &str, folder: &Path, input: impl AsRef<[u8]>) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sigpath"));
    let name = if arguments.contains("--event") { "events" } else { "features" };
    command.arg(name).args(arguments.split(' ')).current_dir(folder);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // A command that refuses its flags may exit before it reads.
    let _ = child.stdin.take().unwrap().write_all(input.as_ref());
    child
}

/// Standard output on success, and standard error on failure.
fn run_in(folder: &Path, arguments: &str, input: impl AsRef<[u8]>) -> Result<String, String> {
    let output = start(arguments, folder, input).wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

fn run(arguments: &str, input: impl AsRef<[u8]>) -> Result<String, String> {
    run_in(Path::new("."), &format!("- {arguments}"), input)
}

const CLEAN: &str = "id,x,y\n007,0,0\n7,0,0\n007,3,1\n7,1,0\n007,1,4\n";
const FEATURES: &str = "id,S(x),S(y),S(x>x),S(x>y),S(y>x),S(y>y)\n\
                        007,1.0,4.0,0.5,7.5,-3.5,8.0\n\
                        7,1.0,0.0,0.5,0.0,0.0,0.0\n";

#[test]
fn each_group_gets_a_row_of_named_features() {
    assert_eq!(run("--depth 2 --channels x,y --by id", CLEAN).unwrap(), FEATURES);
    assert_eq!(run("--depth 2 --channels all --by id", CLEAN).unwrap(), FEATURES);
    let logarithm = run("--depth 2 --channels x,y --basis lyndon", "x,y\n0,0\n3,1\n1,4\n");
    assert_eq!(logarithm.unwrap(), "logS(x),logS(y),logS(x>y)\n1.0,4.0,5.5\n");
}

#[test]
fn a_file_saved_another_way_gives_the_same_result() {
    let mut zipper = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    zipper.write_all(CLEAN.as_bytes()).unwrap();
    let wide = "\u{feff}".encode_utf16().chain(CLEAN.encode_utf16()).flat_map(u16::to_le_bytes);
    let texts = [
        format!("\u{feff}\r\n{};;\r\n", CLEAN.replace(',', " ; ").replace('\n', "\r\n")),
        format!("Strokes, as of today\n\n{}", CLEAN.replace(',', "\t")),
        format!("sep=|\r{}", CLEAN.replace(',', "|").replace('\n', "|\r")),
        CLEAN.replace(',', ";").replace(";3;", ";3,0;").replace("id", "ID"),
        CLEAN.replace("007", " \"007\"").replace(",3,", ",\"3,0\","),
    ];
    for saved in
        texts.map(String::into_bytes).into_iter().chain([zipper.finish().unwrap(), wide.collect()])
    {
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
fn a_late_cell_settles_its_whole_column() {
    let input = format!("t,x\n{}1.5,2.5\n", "1,1\n".repeat(100_000));
    assert_eq!(run("--depth 1 --channels x --time t", input).unwrap(), "S(x)\n1.5\n");
    let input = format!("t,x\n2/1/2024,0\n{}13/1/2024,5\n", "1/2/2024,1\n".repeat(100_000));
    assert_eq!(run("--depth 1 --channels x --time t", input).unwrap(), "S(x)\n1.0\n");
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
fn several_files_are_one_table_or_a_series_each() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in
        [("a.csv", "x,y\n0,0\n1,2\n"), ("b.psv", "y|x\n5|3\n6|7\n"), ("c.csv", "x,y\n1,\n")]
    {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let run = |files| run_in(folder.path(), &format!("{files} --depth 1 --channels all"), "");
    assert_eq!(run("a.csv b.psv").unwrap(), "S(x),S(y)\n7.0,6.0\n");
    assert_eq!(
        run("a.csv b.psv --per-file").unwrap(),
        "file,S(x),S(y)\na.csv,1.0,2.0\nb.psv,4.0,1.0\n"
    );
    assert!(run("a.csv b.psv c.csv").unwrap_err().contains("c.csv, row 1 (line 2), column \"y\""));
}

#[test]
fn events_are_ordered_by_time_and_then_as_they_come() {
    let log = "id,at,type\nNA,2,b\nNA,1,NA\nNA,2,a\n";
    assert_eq!(
        run("--depth 2 --event type --by id --time at --strict --long", log).unwrap(),
        "id,word,value\nNA,S(NA),1.0\nNA,S(a),1.0\nNA,S(b),1.0\n\
         NA,S(NA>a),1.0\nNA,S(NA>b),1.0\nNA,S(b>a),1.0\n"
    );
}

#[test]
fn missing_values_follow_the_flag() {
    let input = "x,y\n0,0\n5,2\n9,\n";
    assert_eq!(
        run("--depth 1 --channels all --missing drop", input).unwrap(),
        "S(x),S(y)\n5.0,2.0\n"
    );
    assert_eq!(
        run("--depth 1 --channels all --missing ffill", input).unwrap(),
        "S(x),S(y)\n9.0,2.0\n"
    );
}

#[test]
fn nanoseconds_keep_their_increments() {
    assert_eq!(
        run("--depth 1 --channels t", "t\n1700000000000000001\n1700000000000000101\n").unwrap(),
        "S(t)\n100.0\n"
    );
}

#[test]
fn formulas_stay_text() {
    let output = run("--depth 1 --channels x --by =id", "=id,x\n=1+1,0\n-5,0\n").unwrap();
    assert_eq!(output, "'=id,S(x)\n'=1+1,0.0\n-5,0.0\n");
}

#[test]
fn a_failure_leaves_every_file_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name| folder.path().join(name);
    fs::write(file("in.csv"), CLEAN).unwrap();
    run_in(folder.path(), "in.csv --depth 2 --channels x,y --by id -o out.csv", "").unwrap();
    assert!(
        run_in(folder.path(), "- --depth 2 --channels x -o out.csv", "x\n0\n1e200\n")
            .unwrap_err()
            .contains("overflows")
    );
    assert!(
        run_in(folder.path(), "in.csv --depth 2 --channels x -o ./in.csv", "")
            .unwrap_err()
            .contains("also an input")
    );
    assert_eq!(fs::read_to_string(file("in.csv")).unwrap(), CLEAN);
    assert_eq!(fs::read_to_string(file("out.csv")).unwrap(), FEATURES);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let mut child = start("- --depth 15 --channels x,y --by id", Path::new("."), CLEAN);
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn the_first_pendigit_has_its_known_signature() {
    let path =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/pendigits/pendigits.tra");
    let Ok(digits) = fs::read_to_string(&path) else {
        return eprintln!("skipped: {} is absent", path.display());
    };
    let mut table = String::from("digit,x,y\n");
    for (digit, line) in digits.lines().enumerate() {
        let values: Vec<f64> = line.split(',').map(|cell| cell.trim().parse().unwrap()).collect();
        table.extend(
            values
                .chunks_exact(2)
                .map(|point| format!("{digit},{},{}\n", point[0] / 100.0, point[1] / 100.0)),
        );
    }
    let output = run("--depth 2 --channels x,y --by digit", table).unwrap();
    assert_eq!(output.lines().count(), 1 + 7494);
    let first: Vec<f64> = output
        .lines()
        .nth(1)
        .unwrap()
        .split(',')
        .skip(1)
        .map(|cell| cell.parse().unwrap())
        .collect();
    let known = [-0.07, -0.02, 0.00245, 0.05925, -0.05785, 0.0002];
    assert!(
        first.len() == 6
            && first.iter().zip(known).all(|(term, known)| (term - known).abs() < 1e-13),
        "{first:?}"
    );
}
