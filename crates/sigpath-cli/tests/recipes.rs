//! A recipe keeps what is computed, and how its input is read.

mod common;

use common::{assert_fails, floats, folder, parquet, run, run_in};

#[test]
fn a_recipe_keeps_every_choice() {
    let old = b"Title\n\xe9:2:9,5:\"\n\xe9:2:5:\"\n\xe9:1:0:\n";
    let new = b"Title\n\xe8:3:?:\"\n\xe8:2:2.345:\n\xe8:2:7:\"\n\xe8:1:1.234:\n";
    let folder = folder(&[("old.dat", old), ("new.dat", new)]);
    let run = |arguments| run_in(folder.path(), arguments, "");
    let saved = run(
        "old.dat --depth 1 --channels 2 --by 0 --time 1 --missing drop --delimiter : --quotes no \
         --encoding cp1252 --skip-rows 1 --no-header --decimal , --na ? --ties reversed --per-file \
         --save-recipe r.json",
    );
    assert_eq!(saved.unwrap(), "file,0,S(2)\nold.dat,é,9.5\n");
    assert_eq!(run("new.dat --recipe r.json").unwrap(), "file,0,S(2)\nnew.dat,è,1111.0\n");
    let overridden = run("new.dat --recipe r.json --ties kept --encoding cp1251");
    assert_eq!(overridden.unwrap(), "file,0,S(2)\nnew.dat,и,-1227.0\n");
    assert_fails(run("new.dat --recipe r.json --na -"), "\"?\" is not a number");
    assert_fails(run("new.dat --recipe r.json --no-header=false"), "there is no column");
}

#[test]
fn a_recipe_keeps_what_its_table_showed() {
    let folder = folder(&[
        ("old.csv", b"t;x\n13/01/2024;0,5\n14/01/2024;1\n"),
        ("new.csv", b"t;x\n01/02/2024;2.345\n02/01/2024;1.234\n"),
    ]);
    let run = |arguments| run_in(folder.path(), arguments, "");
    run("old.csv --depth 1 --channels x --time t --save-recipe r.json").unwrap();
    assert_eq!(run("new.csv --recipe r.json").unwrap(), "S(x)\n1111.0\n");
}

#[test]
fn the_choices_for_one_format_leave_the_others_readable() {
    let binary = parquet(vec![("x", floats(&[1.125, 2.25]))]);
    let (text, lines) = (b"x\n1,125\n2,25\n", b"{\"x\":1.125}\n{\"x\":2.25}\n");
    let folder = folder(&[
        ("text", text),
        ("text.csv", text),
        ("binary", &binary),
        ("binary.parquet", &binary),
        ("lines", lines),
        ("lines.jsonl", lines),
    ]);
    let run = |arguments: &str| run_in(folder.path(), arguments, "").unwrap();
    for (saved, others) in [
        ("text --input-format csv --encoding cp1252", ["binary", "binary.parquet", "lines.jsonl"]),
        ("binary --input-format parquet --sheet a", ["binary", "text", "text.csv"]),
        ("lines --input-format jsonl", ["lines", "binary", "text.csv"]),
    ] {
        run(&format!(
            "{saved} --delimiter ; --decimal , --depth 1 --channels x --save-recipe r.json"
        ));
        for other in others {
            assert_eq!(
                run(&format!("{other} --recipe r.json")),
                "S(x)\n1.125\n",
                "{saved}: {other}"
            );
        }
    }
    assert_eq!(run("text.csv binary.parquet --recipe r.json"), "S(x)\n1.125\n");
}

#[test]
fn a_version_1_recipe_gives_the_same_columns() {
    let recipe = br#"{"format": "sigpath-recipe", "version": 1, "kind": "features", "depth": 1,
        "channels": ["x"], "exclude": [], "by": ["file"], "time": null, "time_format": null,
        "augment": [], "window": null, "basis": null, "words": null, "constant": false,
        "strict": false, "missing": "raise"}"#;
    let folder = folder(&[("r.json", recipe), ("a.csv", b"x\n1\n3\n")]);
    let output = run_in(folder.path(), "a.csv --recipe r.json --per-file", "");
    assert_eq!(output.unwrap(), "file,S(x)\na.csv,2.0\n");
}

#[test]
fn flags_that_cannot_be_met_say_why() {
    for (flags, cause) in [
        ("--depth 1 --channels x --intervals 3", "START:STOP"),
        ("--depth 1 --channels x --intervals 0:2:1", "START:STOP"),
        ("--depth 1 --channels x --intervals 5:", "misses the 2 rows"),
        ("--depth 1 --channels x --intervals 0: --expanding", "cannot be used with"),
        ("--depth 1 --channels x --words S(z)", "S(z)"),
        ("--depth 2 --channels x --constant --basis lyndon", "no constant term"),
        ("--depth 1 --event x --constant", "unexpected argument"),
        ("--depth 1 --event x --words S(1) --min-count 2", "no minimum count"),
        ("--recipe r.json --words S(x)", "cannot be used with"),
        ("--recipe r.json --intervals 0:", "cannot be used with"),
        ("--recipe r.json --constant", "cannot be used with"),
    ] {
        assert_fails(run(flags, "x\n1\n3\n"), cause);
    }
}
