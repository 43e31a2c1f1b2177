//! Working memory that a thread keeps between calls.
//!
//! The allocator hands large blocks back to the system, and faulting them in again can take
//! several times as long as the arithmetic done in them.

use std::any::Any;
use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

/// The most buffers that a thread keeps, and the most bytes in them all.
const MAX_KEPT: usize = 12;
const MAX_BYTES: usize = 48 << 20;

thread_local! {
    /// Vectors of any type with their sizes, most recently used last.
    static KEPT: RefCell<Vec<(Box<dyn Any>, usize)>> = const { RefCell::new(Vec::new()) };
}

/// A buffer of values left over from earlier work, to be written before they are used.
pub(crate) struct Scratch<T: 'static> {
    #[expect(clippy::box_collection, reason = "it is kept as a `Box<dyn Any>`")]
    buffer: Option<Box<Vec<T>>>,
    len: usize,
}

impl<T: Copy> Scratch<T> {
    /// Room for `len` values. Any that are new are set to `filler`.
    pub(crate) fn new(len: usize, filler: T) -> Self {
        if len == 0 {
            return Self { buffer: None, len };
        }
        let kept = KEPT.try_with(|kept| {
            let mut kept = kept.borrow_mut();
            let has_type = |(buffer, _): &(Box<dyn Any>, usize)| buffer.is::<Vec<T>>();
            let fitting =
                kept.iter().rposition(|entry| entry.1 >= len * size_of::<T>() && has_type(entry));
            let position = fitting.or_else(|| kept.iter().rposition(has_type))?;
            kept.remove(position).0.downcast::<Vec<T>>().ok()
        });
        let mut buffer = kept.ok().flatten().unwrap_or_default();
        if buffer.len() < len {
            *buffer = vec![filler; len];
        }
        Self { buffer: Some(buffer), len }
    }
}

impl<T> Drop for Scratch<T> {
    fn drop(&mut self) {
        if let Some(buffer) =
            self.buffer.take().filter(|buffer| size_of_val(buffer.as_slice()) <= MAX_BYTES)
        {
            // This fails only while the thread is ending, and then there is nothing to keep it for.
            let _ = KEPT.try_with(|kept| {
                let mut kept = kept.borrow_mut();
                let bytes = size_of_val(buffer.as_slice());
                kept.push((buffer, bytes));
                while kept.len() > MAX_KEPT
                    || kept.iter().map(|(_, bytes)| bytes).sum::<usize>() > MAX_BYTES
                {
                    kept.remove(0);
                }
            });
        }
    }
}

impl<T> Deref for Scratch<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        self.buffer.as_ref().map_or(&[], |buffer| &buffer[..self.len])
    }
}

impl<T> DerefMut for Scratch<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        self.buffer.as_mut().map_or(&mut [], |buffer| &mut buffer[..self.len])
    }
}
