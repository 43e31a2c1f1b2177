//! Compiles an operation once more for each of the smallest shapes.
//!
//! Their loops run only a few times, so knowing the counts in advance saves much of the cost.

/// The terms of the largest of them.
pub(super) const SMALL_TERMS: usize = 84;

/// Evaluates `$body` with `$shape` rebound to the same shape, as a constant if it is small.
macro_rules! with_constant_shape {
    ($shape:ident => $body:expr) => {
        with_constant_shape!(
            $shape => $body; (2, 2) (2, 3) (2, 4) (3, 2) (3, 3) (4, 2) (4, 3) (5, 2)
        )
    };
    ($shape:ident => $body:expr; $(($channels:literal, $depth:literal))*) => {
        match ($shape.channels, $shape.depth) {
            $(($channels, $depth) => {
                let $shape = $crate::math::Shape { channels: $channels, depth: $depth };
                $body
            })*
            _ => $body,
        }
    };
}
pub(super) use with_constant_shape;

/// The same for a shape of any depth, with only its channels as a constant if they are few.
macro_rules! with_constant_channels {
    ($shape:ident => $body:expr) => {
        with_constant_channels!($shape => $body; 2 3 4)
    };
    ($shape:ident => $body:expr; $($channels:literal)*) => {
        match $shape.channels {
            $($channels => {
                let $shape = $crate::math::Shape { channels: $channels, ..$shape };
                $body
            })*
            _ => $body,
        }
    };
}
pub(super) use with_constant_channels;

/// Evaluates `$body` for each `$level` from `$depth` down to 2. The lowest are spelled out, since
/// the compiler will not unroll a loop with loops of growing length inside.
macro_rules! for_levels_down {
    ($level:ident from $depth:expr => $body:expr) => {
        for $level in (5..$depth + 1).rev() {
            $body;
        }
        for_levels_down!($level from $depth => $body; 4 3 2)
    };
    ($level:ident from $depth:expr => $body:expr; $($constant:literal)*) => {
        $(if $depth >= $constant {
            let $level: usize = $constant;
            $body;
        })*
    };
}
pub(super) use for_levels_down;
