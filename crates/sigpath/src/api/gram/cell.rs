//! One cell of the Goursat problem: a step of `x` against a step of `y`, with the inner product `ρ`.
//!
//! The solution along an edge is kept as its derivatives at the edge's start, `P` along `x` and `Q`
//! along `y` (Cass, Piatti and Pei, 2025). Those of the opposite edges are
//!
//! ```text
//! P′(m) = Σₙ P(n) ρᵐ⁻ⁿ / (m − n)!  +  ρᵐ Σₙ Q(n) / (n + m)!      for n ≤ m, and 1 ≤ n ≤ N − m
//! ```
//!
//! and the same with `P` and `Q` swapped. At the order `N`, this is exactly the inner product of
//! signatures whose steps' exponentials stop at level `N`, so a Gram matrix stays positive
//! semi-definite. For a truncated kernel each derivative is split by level, which `ρ` raises by one.

use fearless_simd::Simd;

use crate::base::Lanes;

/// The orders that are compiled.
pub(super) const ORDERS: [usize; 9] = [2, 3, 4, 5, 6, 7, 8, 10, 17];
pub(super) const MAX_ORDER: usize = 20;

pub(super) const RECIPROCAL_FACTORIALS: [f64; MAX_ORDER + 1] = {
    let (mut table, mut n) = ([1.0; MAX_ORDER + 1], 1);
    while n <= MAX_ORDER {
        table[n] = table[n - 1] / n as f64;
        n += 1;
    }
    table
};

/// A loop that is written out if `$constant`. The compiler gives up on unrolling nested triangles,
/// and the edges would then leave the registers.
macro_rules! unrolled {
    ($constant:expr, $index:ident in 0..=$last:ident => $body:expr) => {
        if $constant {
            unrolled!(@ $index, $last, $body, 0 1 2 3 4 5 6 7 8 9 10);
        } else {
            for $index in 0..$last + 1 {
                $body
            }
        }
    };
    (@ $index:ident, $last:ident, $body:expr, $($value:literal)+) => {$(
        let $index: usize = $value;
        if $index <= $last {
            $body
        }
    )+};
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Scheme {
    /// The untruncated kernel, at one of [`ORDERS`].
    Whole(usize),
    /// The kernel up to this level.
    Graded(usize),
}

/// The size of an edge, which is a constant for the untruncated kernel.
pub(super) trait Cell: Copy {
    /// An edge's values, in registers if their number is a constant.
    type Edge<V: Copy>: AsRef<[V]> + AsMut<[V]> + Clone;
    /// The levels that a factor of `ρ` moves a value up by.
    const RISE: usize;
    /// Whether the order is a constant of at most 10.
    const IS_SMALL: bool;

    fn order(self) -> usize;
    fn edge<V: Copy>(self, filler: V) -> Self::Edge<V>;

    #[inline(always)]
    fn levels(self) -> usize {
        1 + Self::RISE * self.order()
    }

    /// An edge holds each derivative's levels in turn.
    #[inline(always)]
    fn len(self) -> usize {
        (self.order() + 1) * self.levels()
    }

    /// The solution at an edge's end.
    #[inline(always)]
    fn end<S: Simd, V: Lanes<S>>(self, simd: S, edge: &[V]) -> V {
        let mut sum = V::zero(simd);
        for at in (0..self.len()).rev() {
            sum =
                edge[at].mul_add(V::constant(simd, RECIPROCAL_FACTORIALS[at / self.levels()]), sum);
        }
        sum
    }

    /// Writes the edge opposite `along`.
    #[inline(always)]
    fn cross<S: Simd, V: Lanes<S>>(
        self,
        simd: S,
        powers: &RhoPowers<V>,
        along: &[V],
        other: &[V],
        out: &mut [V],
    ) {
        let (order, levels) = (self.order(), self.levels());
        unrolled!(Self::IS_SMALL, m in 0..=order => for level in Self::RISE * m..levels {
            let mut sum = along[m * levels + level];
            for n in 0..m {
                sum = along[n * levels + level - Self::RISE * (m - n)].mul_add(powers.divided[m - n], sum);
            }
            if m < order {
                sum = self.feed(simd, other, m, level).mul_add(powers.plain[m], sum);
            }
            out[m * levels + level] = sum;
        });
    }

    /// The transpose of [`Self::cross`]: adds to the cotangents of both edges, and returns that of
    /// `ρ`.
    #[inline(always)]
    fn pull<S: Simd, V: Lanes<S>>(
        self,
        simd: S,
        powers: &RhoPowers<V>,
        [along, other]: [&[V]; 2],
        bar: &[V],
        [along_bar, other_bar]: [&mut [V]; 2],
    ) -> V {
        let (order, levels, mut slope) = (self.order(), self.levels(), V::zero(simd));
        unrolled!(Self::IS_SMALL, m in 0..=order => for level in Self::RISE * m..levels {
            let (bar, mut derivative) = (bar[m * levels + level], V::zero(simd));
            along_bar[m * levels + level] = along_bar[m * levels + level] + bar;
            for n in 0..m {
                let at = n * levels + level - Self::RISE * (m - n);
                along_bar[at] = bar.mul_add(powers.divided[m - n], along_bar[at]);
                derivative = along[at].mul_add(powers.divided[m - n - 1], derivative);
            }
            let scaled = bar * powers.plain[m];
            for n in 1..order + 1 - m {
                let at = n * levels + level - Self::RISE * m;
                other_bar[at] = scaled.mul_add(V::constant(simd, RECIPROCAL_FACTORIALS[n + m]), other_bar[at]);
            }
            if 0 < m && m < order {
                derivative = self.feed(simd, other, m, level).mul_add(powers.plain[m - 1] * V::constant(simd, m as f64), derivative);
            }
            if m > 0 {
                slope = bar.mul_add(derivative, slope);
            }
        });
        slope
    }

    /// `Σₙ Q(n) / (n + m)!`, for what it adds to one level.
    #[inline(always)]
    fn feed<S: Simd, V: Lanes<S>>(self, simd: S, other: &[V], m: usize, level: usize) -> V {
        let (order, levels, below) = (self.order(), self.levels(), level - Self::RISE * m);
        let mut sum = other[levels + below] * V::constant(simd, RECIPROCAL_FACTORIALS[1 + m]);
        for n in 2..order + 1 - m {
            sum = other[n * levels + below]
                .mul_add(V::constant(simd, RECIPROCAL_FACTORIALS[n + m]), sum);
        }
        sum
    }
}

/// With `LEN` one more than the order.
#[derive(Clone, Copy)]
pub(super) struct Whole<const LEN: usize>;

impl<const LEN: usize> Cell for Whole<LEN> {
    type Edge<V: Copy> = [V; LEN];
    const RISE: usize = 0;
    const IS_SMALL: bool = LEN <= 11;

    #[inline(always)]
    fn order(self) -> usize {
        LEN - 1
    }

    #[inline(always)]
    fn edge<V: Copy>(self, filler: V) -> [V; LEN] {
        [filler; LEN]
    }
}

#[derive(Clone, Copy)]
pub(super) struct Graded(pub usize);

impl Cell for Graded {
    type Edge<V: Copy> = Vec<V>;
    const RISE: usize = 1;
    const IS_SMALL: bool = false;

    #[inline(always)]
    fn order(self) -> usize {
        self.0
    }

    fn edge<V: Copy>(self, filler: V) -> Vec<V> {
        vec![filler; self.len()]
    }
}

/// `ρⁿ`, and `ρⁿ / n!`.
pub(super) struct RhoPowers<V> {
    plain: [V; MAX_ORDER + 1],
    divided: [V; MAX_ORDER + 1],
}

impl<V: Copy> RhoPowers<V> {
    #[inline(always)]
    pub(super) fn new<S: Simd>(simd: S, rho: V, order: usize) -> Self
    where
        V: Lanes<S>,
    {
        let ones = [V::constant(simd, 1.0); MAX_ORDER + 1];
        let mut powers = Self { plain: ones, divided: ones };
        for (n, &reciprocal) in RECIPROCAL_FACTORIALS[..order + 1].iter().enumerate().skip(1) {
            // By halves, for a short chain.
            powers.plain[n] =
                if n == 1 { rho } else { powers.plain[n / 2] * powers.plain[n - n / 2] };
            powers.divided[n] = powers.plain[n] * V::constant(simd, reciprocal);
        }
        powers
    }
}
