//! Keeps the tables of recent calls, so that users have nothing to prepare.

use std::any::Any;
use std::sync::{Arc, Mutex};

use super::lock_briefly;
use crate::base::Result;

/// Bounds on what is kept. The newest table stays whatever its size.
const MAX_TABLES: usize = 64;
const MAX_BYTES: usize = 512 << 20;

/// Most recently used first.
static TABLES: Mutex<Vec<Slot>> = Mutex::new(Vec::new());

struct Slot {
    key: Box<dyn Any + Send>,
    table: Arc<dyn Any + Send + Sync>,
    bytes: usize,
}

/// Something worth keeping between calls.
pub(crate) trait Cached: Any + Send + Sync {
    /// Roughly the memory that it holds.
    fn bytes(&self) -> usize;
}

/// The table of type `T` for `key`, built on first use.
pub(crate) fn get<K, T>(key: &K, build: impl FnOnce() -> Result<T>) -> Result<Arc<T>>
where
    K: Any + Clone + PartialEq + Send,
    T: Cached,
{
    if let Some(table) = find(key) {
        return Ok(table);
    }
    let table = Arc::new(build()?);
    let entry = Slot { key: Box::new(key.clone()), table: table.clone(), bytes: table.bytes() };
    // Bound to a name so that evicted tables are freed after the lock is released.
    let _evicted = lock_briefly(&TABLES).map(|mut tables| {
        tables.insert(0, entry);
        let mut bytes = 0;
        let fits = |entry: &&Slot| {
            bytes += entry.bytes;
            bytes <= MAX_BYTES
        };
        let kept = 1 + tables[1..].iter().take(MAX_TABLES - 1).take_while(fits).count();
        tables.split_off(kept)
    });
    Ok(table)
}

fn find<K: Any + PartialEq, T: Cached>(key: &K) -> Option<Arc<T>> {
    let mut tables = lock_briefly(&TABLES)?;
    let position = tables
        .iter()
        .position(|entry| entry.table.is::<T>() && entry.key.downcast_ref() == Some(key))?;
    tables[..=position].rotate_right(1);
    tables[0].table.clone().downcast().ok()
}
