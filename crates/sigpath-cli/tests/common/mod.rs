//! Runs the command as users do.

// Each file of tests uses some of this.
#![allow(dead_code)]

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

pub fn start(arguments: &str, folder: &Path, input: impl AsRef<[u8]>) -> Child {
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
pub fn run_in(folder: &Path, arguments: &str, input: impl AsRef<[u8]>) -> Result<String, String> {
    let output = start(arguments, folder, input).wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

pub fn run(arguments: &str, input: impl AsRef<[u8]>) -> Result<String, String> {
    run_in(Path::new("."), &format!("- {arguments}"), input)
}

pub const CLEAN: &str = "id,x,y\n007,0,0\n7,0,0\n007,3,1\n7,1,0\n007,1,4\n";
pub const FEATURES: &str = "id,S(x),S(y),S(x>x),S(x>y),S(y>x),S(y>y)\n\
                        007,1.0,4.0,0.5,7.5,-3.5,8.0\n\
                        7,1.0,0.0,0.5,0.0,0.0,0.0\n";

/// A folder with these files, whose names may have folders in them.
pub fn folder(files: &[(&str, &[u8])]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    folder
}

pub fn gzipped(text: &str) -> Vec<u8> {
    let mut zipper = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    zipper.write_all(text.as_bytes()).unwrap();
    zipper.finish().unwrap()
}

pub fn parquet(columns: Vec<(&str, arrow_array::ArrayRef)>) -> Vec<u8> {
    let batch = arrow_array::RecordBatch::try_from_iter(columns).unwrap();
    let mut writer =
        parquet::arrow::ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

pub fn floats(values: &[f64]) -> arrow_array::ArrayRef {
    std::sync::Arc::new(arrow_array::Float64Array::from(values.to_vec()))
}

#[track_caller]
pub fn assert_fails(result: Result<String, String>, message: &str) {
    let error = result.unwrap_err();
    assert!(error.contains(message), "{error}");
}
