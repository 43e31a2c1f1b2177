//! The table commands: their features, their output, and how they end.

mod common;

use std::fs;
use std::io::Read;
use std::path::Path;

use common::{CLEAN, FEATURES, assert_fails, folder, run, run_in, start};

#[test]
fn each_group_gets_a_row_of_named_features() {
    assert_eq!(run("--depth 2 --channels x,y --by id", CLEAN).unwrap(), FEATURES);
    assert_eq!(run("--depth 2 --channels all --by id", CLEAN).unwrap(), FEATURES);
    let logarithm = run("--depth 2 --channels x,y --basis lyndon", "x,y\n0,0\n3,1\n1,4\n");
    assert_eq!(logarithm.unwrap(), "logS(x),logS(y),logS(x>y)\n1.0,4.0,5.5\n");
}

#[test]
fn a_late_cell_settles_its_whole_column() {
    let input = format!("t,x\n{}1.5,2.5\n", "1,1\n".repeat(100_000));
    assert_eq!(run("--depth 1 --channels x --time t", input).unwrap(), "S(x)\n1.5\n");
    let input = format!("t,x\n2/1/2024,0\n{}13/1/2024,5\n", "1/2/2024,1\n".repeat(100_000));
    assert_eq!(run("--depth 1 --channels x --time t", input).unwrap(), "S(x)\n1.0\n");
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
fn windows_stand_side_by_side_in_the_order_of_their_flags() {
    let run = |flags| run(&format!("--depth 1 --channels x {flags}"), "x\n1\n3\n2\n5\n").unwrap();
    assert_eq!(
        run("--rolling 3 --fading 1 --rolling 2"),
        "r3_S(x),f1_S(x),r2_S(x)\n,0.0,\n,2.0,2.0\n1.0,0.0,-1.0\n2.0,3.0,3.0\n"
    );
    assert_eq!(run("--chunks 2"), "S(x)\n1.0\n3.0\n");
}

#[test]
fn a_bad_window_names_its_flag() {
    for (flags, message) in [
        ("--fading 0", "'--fading <N|LENGTH>': a number of rows is at least 1"),
        ("--fading 2.5", "write --fading-duration 2.5"),
        ("--chunks 2.5", "write --chunks-duration 2.5"),
        ("--rolling 2.5", "write --duration 2.5"),
        ("--chunks 1mo", "'--chunks <N|LENGTH>': \"1mo\" is not a length of time"),
        ("--fading-duration 0", "'--fading-duration <LENGTH>': a length of time must be positive"),
        ("--fading 1d", "name their column with --time"),
        ("--chunks 1d --time y", "--time-format"),
        ("--fading 3 --full", "--rolling"),
        ("--chunks 3 --fading 3", "'--chunks <N|LENGTH>' cannot be used with"),
        ("--chunks 3 --dyadic 3", "'--chunks <N|LENGTH>' cannot be used with"),
        ("--chunks 3 --chunks 4", "'--chunks <N|LENGTH>' cannot be used multiple times"),
        ("--fading 3 --fading 3", "f3 is in the list twice"),
        ("--rolling 2 --rolling 3 --step 2", "never end at the same point"),
        ("--fading 3 --augment basepoint", "invisibility_reset"),
    ] {
        assert_fails(run(&format!("--depth 1 --channels x {flags}"), CLEAN), message);
    }
    assert_fails(run("--recipe r.json --fading 3", CLEAN), "cannot be used with");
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
fn reconstruct_reads_as_the_other_commands_do() {
    let folder = folder(&[("in.csv", b"02.01.2024;01:00;3.000;1\n01.01.2024;02:00;1.000;0\n")]);
    let flags = "reconstruct in.csv --depth 1 --points 2 --no-header --time 0,1 --decimal ,";
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_sigpath"));
    let output = command.args(flags.split(' ')).current_dir(&folder).output().unwrap();
    let curve = String::from_utf8(output.stdout).unwrap();
    assert!(curve.starts_with("2,3\n1000.0,0.0\n"), "{curve}");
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
fn plain_ids_are_unchanged_and_guarded_ones_stay_distinct() {
    let ids = ["-Nx3_q", "@ann", "'@ann", "+44 123", "-1e+5", "=a", "'=a", "@SUM(A1)", "-2+3"];
    let input = format!("id,x\n{},0\n", ids.join(",0\n"));
    let output = run("--depth 1 --channels x --by id", input).unwrap();
    assert_eq!(
        Vec::from_iter(output.lines().skip(1).map(|line| line.trim_end_matches(",0.0"))),
        ["-Nx3_q", "@ann", "'@ann", "+44 123", "-1e+5", "'=a", "''=a", "'@SUM(A1)", "'-2+3"]
    );
}

#[test]
fn a_file_that_changes_while_it_is_read_is_an_error() {
    let table = |value| format!("x\n{}", format!("{value}\n").repeat(600_000));
    for is_replaced in [true, false] {
        let folder = folder(&[("in.csv", table(1).as_bytes()), ("new.csv", table(2).as_bytes())]);
        let file = |name| folder.path().join(name);
        let flags = "in.csv --depth 6 --channels x --rolling 2 --threads 1";
        let mut child = start(flags, folder.path(), "");
        // The second pass has begun, and waits for the pipe to be read.
        child.stdout.as_mut().unwrap().read_exact(&mut [0; 10]).unwrap();
        if is_replaced {
            fs::rename(file("new.csv"), file("in.csv")).unwrap();
        } else {
            fs::write(file("in.csv"), table(2)).unwrap();
        }
        let output = child.wait_with_output().unwrap();
        let error = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && error.contains("in.csv: the file changed"), "{error}");
    }
}

#[cfg(unix)]
#[test]
fn under_nohup_a_hang_up_stops_nothing() {
    use std::io::Write;
    use std::process::{Command, Stdio};
    let (folder, mut command) = (folder(&[]), Command::new("nohup"));
    command.arg(env!("CARGO_BIN_EXE_sigpath")).current_dir(&folder).env("TMPDIR", folder.path());
    command.args("features - --depth 2 --channels x,y --by id -o out.csv".split(' '));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    // The draft and the copy of the input are made after the handler is set.
    while fs::read_dir(&folder).unwrap().count() < 2 && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    let hang_up = format!("kill -HUP {}", child.id());
    assert!(Command::new("sh").args(["-c", &hang_up]).status().unwrap().success());
    child.stdin.take().unwrap().write_all(CLEAN.as_bytes()).unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(fs::read_to_string(folder.path().join("out.csv")).unwrap(), FEATURES);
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
