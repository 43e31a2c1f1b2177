//! The names of channels, and how one that a user typed is matched to them.

use crate::base::{Result, memory};

/// The most names that an error lists.
const MAX_LISTED: usize = 20;

/// The names `x0`, `x1`, … for channels that have none.
pub fn channel_names(channels: usize) -> Result<Vec<String>> {
    memory::check(channels as f64 * 64.0, || format!("the names of {channels} channels"))?;
    Ok((0..channels).map(|channel| format!("x{channel}")).collect())
}

/// The first few names, for an error.
pub(crate) fn some_of(names: &[String]) -> String {
    let more = if names.len() > MAX_LISTED { " and more" } else { "" };
    format!("{:?}{more}", &names[..names.len().min(MAX_LISTED)])
}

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
