//! A Bézier curve in any number of channels.

use super::Matrix;
use super::integrals::Quadrature;
use crate::base::{Result, memory, require};
use crate::input::is_finite;
use crate::math::Shape;

/// A polynomial curve over the times 0 to 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Bezier {
    /// The first control point, and the others less it. A far start would round a small curve away.
    start: Vec<f64>,
    offsets: Vec<f64>,
}

impl Bezier {
    /// The curve with these control points, stored point by point.
    pub fn new(control_points: &[f64], channels: usize) -> Result<Self> {
        require!(
            channels > 0
                && control_points.len() >= 2 * channels
                && control_points.len().is_multiple_of(channels)
                && is_finite(control_points),
            "a curve needs two or more finite control points of {channels} channels"
        );
        let start = control_points[..channels].to_vec();
        Ok(Self {
            offsets: control_points
                .iter()
                .zip(start.iter().cycle())
                .map(|(x, start)| x - start)
                .collect(),
            start,
        })
    }

    /// From the Legendre coefficients of each channel's velocity, in a column.
    pub(super) fn from_velocity(coefficients: &Matrix, start: &[f64]) -> Self {
        let (degree, channels) = coefficients.shape();
        let mut velocity = Matrix::zeros(degree, channels);
        for (k, row) in coefficients.row_iter().enumerate() {
            // Of its own degree, a Legendre polynomial's control points are signed binomials.
            let first = (2.0 * k as f64 + 1.0).sqrt() * if k % 2 == 0 { 1.0 } else { -1.0 };
            let mut weights = vec![first];
            (1..=k).for_each(|i| weights.push(-weights[i - 1] * (k + 1 - i) as f64 / i as f64));
            while weights.len() < degree {
                let raised = |i: usize| {
                    let share = i as f64 / weights.len() as f64;
                    share * weights[i.saturating_sub(1)]
                        + (1.0 - share) * weights[i.min(weights.len() - 1)]
                };
                weights = (0..=weights.len()).map(raised).collect();
            }
            velocity += Matrix::from_vec(degree, 1, weights) * row;
        }
        let mut offsets = vec![0.0; channels];
        for at in 0..degree * channels {
            offsets.push(offsets[at] + velocity[(at / channels, at % channels)] / degree as f64);
        }
        Self { start: start.to_vec(), offsets }
    }

    /// The number of values in a point.
    pub fn channels(&self) -> usize {
        self.start.len()
    }

    /// One less than the number of control points.
    pub fn degree(&self) -> usize {
        self.offsets.len() / self.channels() - 1
    }

    /// Point by point.
    pub fn control_points(&self) -> Vec<f64> {
        self.placed(self.offsets.clone())
    }

    /// `count` points at even times from the start to the end, point by point.
    pub fn points(&self, count: usize) -> Result<Vec<f64>> {
        require!(count >= 2, "a curve needs at least 2 points, not {count}");
        memory::check(16.0 * count as f64 * self.channels() as f64, || format!("{count} points"))?;
        let at = |index: usize| {
            evaluate(&self.offsets, self.channels(), index as f64 / (count - 1) as f64)
        };
        Ok(self.placed((0..count).flat_map(at).collect()))
    }

    /// The signature of the curve itself, and not of points on it.
    pub fn signature(&self, depth: usize) -> Result<Vec<f64>> {
        let (channels, degree) = (self.channels(), self.degree());
        let shape = Shape::new(channels, depth)?;
        shape.check_size(16.0 * (depth * degree) as f64)?;
        let quadrature = Quadrature::new(shape, degree);
        let steps = self.offsets[channels..].iter().zip(&self.offsets);
        let velocity: Vec<_> = steps.map(|(to, from)| (to - from) * degree as f64).collect();
        let at_nodes = quadrature.nodes.iter().flat_map(|&t| evaluate(&velocity, channels, t));
        Ok(quadrature.signature(&Matrix::from_row_iterator(
            quadrature.nodes.len(),
            channels,
            at_nodes,
        )))
    }

    fn placed(&self, mut points: Vec<f64>) -> Vec<f64> {
        points.iter_mut().zip(self.start.iter().cycle()).for_each(|(x, start)| *x += start);
        points
    }
}

/// De Casteljau's rule.
fn evaluate(control_points: &[f64], channels: usize, t: f64) -> Vec<f64> {
    let mut points = control_points.to_vec();
    while points.len() > channels {
        for at in channels..points.len() {
            points[at - channels] = (1.0 - t) * points[at - channels] + t * points[at];
        }
        points.truncate(points.len() - channels);
    }
    points
}
