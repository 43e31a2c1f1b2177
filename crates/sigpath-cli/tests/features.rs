//! `sigpath features`, run as users run it.

use std::fs;
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

fn start(arguments: &str, folder: &Path, input: &str) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sigpath"));
    command.arg("features").args(arguments.split(' ')).current_dir(folder);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child
}

/// Standard output on success, and standard error on failure.
fn run_in(folder: &Path, arguments: &str, input: &str) -> Result<String, String> {
    let output = start(arguments, folder, input).wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

fn run(arguments: &str, input: &str) -> Result<String, String> {
    run_in(Path::new("."), &format!("- {arguments}"), input)
}

const CLEAN: &str = "id,x,y\n007,0,0\n7,0,0\n007,3,1\n7,1,0\n007,1,4\n";
const FEATURES: &str = "id,S(x),S(y),S(x>x),S(x>y),S(y>x),S(y>y)\n\
                        007,1.0,4.0,0.5,7.5,-3.5,8.0\n\
                        7,1.0,0.0,0.5,0.0,0.0,0.0\n";

#[test]
fn each_group_gets_a_row_of_named_features() {
    assert_eq!(run("--depth 2 --channels x,y --by id", CLEAN).unwrap(), FEATURES);
    assert_eq!(run("--depth 2 --channels all --by ID", CLEAN).unwrap(), FEATURES);
    let logarithm = run("--depth 2 --channels x,y --basis lyndon", "x,y\n0,0\n3,1\n1,4\n");
    assert_eq!(logarithm.unwrap(), "logS(x),logS(y),logS(x>y)\n1.0,4.0,5.5\n");
}

#[test]
fn a_file_saved_another_way_gives_the_same_result() {
    let saved = format!("\u{feff}\r\n{};;\r\n", CLEAN.replace(',', " ; ").replace('\n', "\r\n"));
    assert_eq!(run("--depth 2 --channels x,y --by id --delimiter ;", &saved).unwrap(), FEATURES);
    assert!(run("--depth 2 --channels x,y", &saved).unwrap_err().contains("--delimiter"));
}

#[test]
fn errors_name_the_place() {
    for (input, message) in [
        ("id,x\na,1\na,NA\n", "line 3, column \"x\": the value is missing"),
        ("id,x\r\na,1\r\n\r\n\r\na,\"q\"\r\n", "line 5, column \"x\": \"q\" is not"),
        ("id,x\n\n\na,q", "line 4"),
        ("id,x\na,one\n", "line 2, column \"x\": \"one\" is not a finite number"),
        ("id,x\n,1\n", "line 2, column \"id\": the id is empty"),
        ("id,x\na,1,5\n", "line 2 has 3 cells, but the header has 2"),
        ("id,z\n", "there is no column \"x\"; the columns are [\"id\", \"z\"]"),
    ] {
        let error = run("--depth 2 --channels x --by id", input).unwrap_err();
        assert!(error.contains(message), "{error}");
    }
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
            .contains("also the input")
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
    let output = run("--depth 2 --channels x,y --by digit", &table).unwrap();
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
