//! The folders of `src` are layers, and each imports only from those beneath it.

use std::fs;
use std::path::{Path, PathBuf};

const LAYERS: [&str; 7] = ["base", "math", "input", "spec", "engine", "compute", "api"];

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

/// What some source names outside the `allowed` layers. It is `depth` modules below the crate's root.
fn trespasses(source: &str, depth: usize, allowed: &[&str]) -> Vec<String> {
    let to_root = "super::".repeat(depth);
    let code = source.lines().take_while(|line| *line != "mod tests {");
    let code = code.map(|line| line.split("//").next().unwrap().replace(&to_root, "crate::"));
    let is_allowed =
        |path: &str| allowed.iter().any(|layer| path.starts_with(&format!("{layer}::")));
    code.filter(|line| !line.split("crate::").skip(1).all(is_allowed)).collect()
}

#[test]
fn each_layer_imports_only_from_those_beneath_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for file in files_in(&root) {
        let inner = file.strip_prefix(&root).unwrap();
        if inner.starts_with("tests") || inner == Path::new("lib.rs") {
            continue;
        }
        let layer = LAYERS.iter().position(|layer| inner.starts_with(layer));
        let layer = layer.unwrap_or_else(|| panic!("{inner:?} is in no layer"));
        let depth = inner.iter().count() - usize::from(inner.ends_with("mod.rs"));
        let found = trespasses(&fs::read_to_string(&file).unwrap(), depth, &LAYERS[..=layer]);
        assert!(found.is_empty(), "{inner:?} reaches above its layer: {found:?}");
    }
}

#[test]
fn a_higher_layer_is_noticed_however_it_is_reached() {
    for line in ["use crate::api::Stream;", "use crate::{Stream};", "super::super::Stream::new()"] {
        assert_eq!(trespasses(line, 2, &LAYERS[..2]).len(), 1, "{line}");
    }
    assert!(trespasses("use crate::base::Error; // crate::api", 2, &LAYERS[..2]).is_empty());
}
