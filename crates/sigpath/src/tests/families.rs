//! Paths that are not random walks. In each family, some terms are far smaller than others.

use fastrand::Rng;

#[derive(Clone, Copy, Debug)]
pub(super) enum Family {
    Closed,
    /// Out along a walk, and back the same way.
    Retraced,
    /// Each channel moves once the one before it has stopped.
    InTurn,
    /// The same twice over, with a little noise throughout.
    NoisyTurns,
    /// The first channel dies away early, and the others rise late.
    Decay,
    /// Exponentials at different rates.
    Growth,
    RareJumps,
    /// Cauchy steps.
    HeavyTails,
    SparseCounts,
    /// The first channel flips between 0 and a height, and the others move only while it is 0. The
    /// plain recurrence then cancels exactly, as no product of pieces can.
    Gated,
    /// Walks, with decays and closed paths among them.
    Mixed,
}

use Family::*;

/// All but [`Gated`].
pub(super) const FAMILIES: [Family; 10] = [
    Closed,
    Retraced,
    InTurn,
    NoisyTurns,
    Decay,
    Growth,
    RareJumps,
    HeavyTails,
    SparseCounts,
    Mixed,
];

impl Family {
    /// Like paths, with values that float32 holds exactly.
    pub(super) fn paths(
        self,
        seed: u64,
        count: usize,
        points: usize,
        channels: usize,
    ) -> Vec<Vec<f64>> {
        let random = &mut Rng::with_seed(seed);
        let path = |index: usize| {
            let family = match (self, index % 5) {
                (Mixed, 1) => Decay,
                (Mixed, 3) => Closed,
                _ => self,
            };
            let columns: Vec<_> = (0..channels)
                .map(|channel| family.column(random, points, channel, channels))
                .collect();
            let value = |at: usize| f64::from(columns[at % channels][at / channels] as f32);
            (0..points * channels).map(value).collect()
        };
        (0..count).map(path).collect()
    }

    fn column(self, random: &mut Rng, points: usize, channel: usize, channels: usize) -> Vec<f64> {
        let (size, rate) = (0.5 + 1.5 * random.f64(), 0.5 + 1.5 * random.f64());
        let curve = |of_time: &dyn Fn(f64) -> f64| {
            (0..points).map(|point| size * of_time(point as f64 / (points - 1) as f64)).collect()
        };
        let has_turn =
            |point: usize, rounds| point * rounds * channels / points % channels == channel;
        let step = |point: usize| {
            let (step, chance) = (2.0 * random.f64() - 1.0, random.f64());
            match self {
                InTurn if !has_turn(point, 1) => 0.0,
                NoisyTurns if !has_turn(point, 2) => 1e-4 * step,
                RareJumps if chance > 0.05 => 1e-4 * step,
                HeavyTails => (step * std::f64::consts::FRAC_PI_2).tan(),
                SparseCounts => f64::from(chance < 0.12),
                Gated if point % 4 != 3 => 0.0,
                _ => step,
            }
        };
        let total = |total: &mut f64, step| {
            *total += step;
            Some(*total)
        };
        let mut walk: Vec<_> = (0..points).map(step).scan(0.0, total).collect();
        match self {
            Closed => walk[points - 1] = walk[0],
            Retraced => (0..points / 2).for_each(|point| walk[points - 1 - point] = walk[point]),
            Decay if channel == 0 => return curve(&|time| (-30.0 * rate * time).exp()),
            Decay => return curve(&|time| 1.0 / (1.0 + (40.0 * (0.8 - time)).exp())),
            Growth => {
                return curve(&|time| ((1.0 + 9.0 * channel as f64) * rate * (time - 1.0)).exp());
            }
            Gated if channel == 0 => {
                return (0..points).map(|point| size * f64::from(point % 4 == 1)).collect();
            }
            _ => {}
        }
        walk
    }
}
