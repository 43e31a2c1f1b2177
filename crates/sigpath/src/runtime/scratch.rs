//! Working memory that a thread keeps between calls.
//!
//! The allocator hands large blocks back to the system, and faulting them in again can take
//! several times as long as the arithmetic done in them.

use std::any::Any;
use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

/// The most buffers that a thread keeps, and the size of the largest.
const MAX_KEPT: usize = 12;
const MAX_BYTES: usize = 4 << 20;

thread_local! {
    /// Vectors of any type, most recently used last.
    static KEPT: RefCell<Vec<Box<dyn Any>>> = const { RefCell::new(Vec::new()) };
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
            let position = kept.iter().rposition(|buffer| buffer.is::<Vec<T>>())?;
            kept.remove(position).downcast::<Vec<T>>().ok()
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
                if kept.len() == MAX_KEPT {
                    kept.remove(0);
                }
                kept.push(buffer);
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
