//! How a name that a user typed is matched to those of channels and columns.

/// A name without its letter case and the spaces round it.
pub fn folded(name: &str) -> String {
    name.trim().to_lowercase()
}

/// The positions of the names that equal `wanted`, or if none does, that equal it once [`folded`].
pub fn matching_names(names: &[impl AsRef<str>], wanted: &str) -> Vec<usize> {
    let matching = |is_it: &dyn Fn(&str) -> bool| {
        Vec::from_iter((0..names.len()).filter(|&at| is_it(names[at].as_ref())))
    };
    let exact = matching(&|name| name == wanted);
    if exact.is_empty() { matching(&|name| folded(name) == folded(wanted)) } else { exact }
}
