//! Keeps subnormal numbers, whatever mode a thread is in.
//!
//! A CPU can flush the floats nearest to zero to zero. That is a mode of each thread, which XLA and
//! audio hosts switch on and new threads inherit, so a result would depend on who computed it.

use std::marker::PhantomData;

/// Runs `work` with subnormal numbers kept on this thread, and then restores the thread's mode.
///
/// Every call that takes an [`Execution`](crate::Execution) does so by itself. This is for
/// arithmetic around such a call, on a thread that may flush to zero.
#[inline]
pub fn with_subnormals<T>(work: impl FnOnce() -> T) -> T {
    let _kept = Subnormals::default();
    work()
}

/// Switches flushing off on this thread until it is dropped.
pub(super) struct Subnormals {
    /// The bits of [`control::FLUSH`] that were set.
    cleared: control::Bits,
    _stays_on_its_thread: PhantomData<*const ()>,
}

impl Default for Subnormals {
    /// Reading the mode takes a few cycles. Writing it takes more, and is rarely needed.
    #[inline]
    fn default() -> Self {
        let bits = control::read();
        let cleared = bits & control::FLUSH;
        if cleared != 0 {
            control::write(bits & !cleared);
        }
        Self { cleared, _stays_on_its_thread: PhantomData }
    }
}

impl Drop for Subnormals {
    #[inline]
    fn drop(&mut self) {
        if self.cleared != 0 {
            control::write(control::read() | self.cleared);
        }
    }
}

/// The register MXCSR.
#[cfg(target_arch = "x86_64")]
#[expect(unsafe_code, reason = "Rust has no safe access to the floating-point mode")]
mod control {
    use std::arch::asm;

    pub(super) type Bits = u32;
    /// Flush-to-zero for results, and denormals-are-zero for operands.
    pub(super) const FLUSH: Bits = 1 << 15 | 1 << 6;

    #[inline]
    pub(super) fn read() -> Bits {
        let mut bits = 0;
        // SAFETY: this writes the four bytes of `bits`, and every x86-64 CPU has the instruction.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut bits, options(nostack, preserves_flags)) };
        bits
    }

    #[inline]
    pub(super) fn write(bits: Bits) {
        // SAFETY: callers change only `FLUSH`: to the mode that Rust assumes, or back to the host's.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const bits, options(nostack)) };
    }
}

/// The register FPCR.
#[cfg(target_arch = "aarch64")]
#[expect(unsafe_code, reason = "Rust has no safe access to the floating-point mode")]
mod control {
    use std::arch::asm;

    pub(super) type Bits = u64;
    /// FZ, and FIZ for operands, which reads as 0 on a CPU that lacks it.
    pub(super) const FLUSH: Bits = 1 << 24 | 1;

    #[inline]
    pub(super) fn read() -> Bits {
        let bits;
        // SAFETY: any program may read this register, which changes nothing.
        unsafe { asm!("mrs {}, fpcr", out(reg) bits, options(nomem, nostack, preserves_flags)) };
        bits
    }

    #[inline]
    pub(super) fn write(bits: Bits) {
        // SAFETY: callers change only `FLUSH`: to the mode that Rust assumes, or back to the host's.
        unsafe { asm!("msr fpcr, {}", in(reg) bits, options(nostack, preserves_flags)) };
    }
}

/// On other CPUs the mode is left as it is.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod control {
    pub(super) type Bits = u32;
    pub(super) const FLUSH: Bits = 1;

    pub(super) fn read() -> Bits {
        0
    }

    pub(super) fn write(_: Bits) {}
}

#[cfg(all(test, any(target_arch = "x86_64", target_arch = "aarch64")))]
mod tests {
    use std::hint::black_box;

    use super::control;
    use crate::{Execution, Paths, Transform};

    /// The boxes keep the compiler from moving the division across a change of mode.
    fn is_flushing() -> bool {
        black_box(black_box(f32::MIN_POSITIVE) / 2.0).to_bits() == 0
    }

    #[test]
    fn a_caller_that_flushes_to_zero_gets_subnormal_terms_and_keeps_its_mode() {
        // Each path is one step of 2⁻⁷⁰, so its second level is 2⁻¹⁴¹, the float with the bits 256.
        let values = [0.0, 0.5_f32.powi(70)].repeat(1 << 20);
        let (paths, mut out) = (Paths::even(&values, 2, 1).unwrap(), vec![0.0_f32; values.len()]);
        let before = control::read();
        control::write(before | control::FLUSH);
        let outcome = Transform::signature(2).apply_into(&paths, &mut out, &Execution::default());
        let was_restored = is_flushing();
        control::write(before);
        outcome.unwrap();
        assert!(was_restored && !is_flushing());
        assert!(out.chunks(2).all(|terms| terms[1].to_bits() == 256));
    }
}
